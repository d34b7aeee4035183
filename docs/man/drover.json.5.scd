drover.json(5)

# NAME

drover.json - the pools that drover runs

# DESCRIPTION

The file is JSON; comments and trailing commas are allowed. An unknown or repeated key is an error.
Relative paths start from the file's folder, and _conf.d/\*.json_ beside it add pools. *drover plan*
checks it, and *drover reload* applies it.

```
{
  "reserve": {"cpus": 1, "memory": "10%"},
  "pools": {
    "api": {"command": ["uvicorn", "app:app", "--fd", "{fd}"],
            "workers_per_gpu": 2, "listen": 8000},
    "etl": {"command": "python etl.py --shard {index}", "cpus": 2}
  }
}
```

CPUs are written 2, 0.5 or "500m"; sizes "512M" or "4GiB", in powers of 1024; times "500ms", "10m"
or as seconds. In commands, variables and probes, drover fills in {index}, {number}, {pool},
{workers}, {threads}, {memory}, {memory_mb}, {gpus}, {gpu_fraction}, {port} and {fd}.

@GENERATED@

# SEE ALSO

*drover*(1), and _share/drover/drover.schema.json_ for editors.
