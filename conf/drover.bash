# shellcheck shell=bash
# Written by drover-describe from the option tables; `ninja describe` renews it.
_drover() {
    local current=${COMP_WORDS[COMP_CWORD]} words='' flags='' targets=''
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]] || return 0
    case ${COMP_WORDS[1]} in
    run) flags='--config --name --socket --help --command --workers --cpus --memory --memory-limit --gpus --workers-per-gpu --gpu-memory --gpu-model --gpu-ids --resources --threads --threads-per-cpu --strategy --pin --numa-memory --env --env-files --inherit-env --worker-env-map --with-gpu --without-gpu --user --directory --umask --nice --rlimits --restart --backoff --stable-after --max-restarts --max-age --stop-signal --stop-timeout --ready --start-timeout --health --health-interval --health-timeout --listen --port --after --rollout --gang --nodes --node-rank --master-addr --master-port --preempt-check --preempt-signal --preempt-interval --preempt-timeout --reserve --overcommit --provide --overrides --log-dir --log-format --log-max-size --log-keep --metrics' ;;
    plan) flags='--config --machine --json --name --socket --help --command --workers --cpus --memory --memory-limit --gpus --workers-per-gpu --gpu-memory --gpu-model --gpu-ids --resources --threads --threads-per-cpu --strategy --pin --numa-memory --env --env-files --inherit-env --worker-env-map --with-gpu --without-gpu --user --directory --umask --nice --rlimits --restart --backoff --stable-after --max-restarts --max-age --stop-signal --stop-timeout --ready --start-timeout --health --health-interval --health-timeout --listen --port --after --rollout --gang --nodes --node-rank --master-addr --master-port --preempt-check --preempt-signal --preempt-interval --preempt-timeout --reserve --overcommit --provide --overrides --log-dir --log-format --log-max-size --log-keep --metrics' ;;
    machine) flags='--machine --json --help' ;;
    batch) flags='--retries --journal --json --name --socket --help --command --workers --cpus --memory --memory-limit --gpus --workers-per-gpu --gpu-memory --gpu-model --gpu-ids --resources --threads --threads-per-cpu --strategy --pin --numa-memory --env --env-files --inherit-env --worker-env-map --with-gpu --without-gpu --user --directory --umask --nice --rlimits --restart --backoff --stable-after --max-restarts --max-age --stop-signal --stop-timeout --ready --start-timeout --health --health-interval --health-timeout --listen --port --after --rollout --gang --nodes --node-rank --master-addr --master-port --preempt-check --preempt-signal --preempt-interval --preempt-timeout --reserve --overcommit --provide --overrides --log-dir --log-format --log-max-size --log-keep --metrics' ;;
    status) targets=yes flags='--json --name --socket --help' ;;
    top) flags='--json --name --socket --help' ;;
    logs) targets=yes flags='--follow --lines --json --name --socket --help' ;;
    start) targets=yes flags='--json --no-wait --name --socket --help' ;;
    stop) targets=yes flags='--json --no-wait --name --socket --help' ;;
    restart) targets=yes flags='--json --no-wait --name --socket --help' ;;
    scale) targets=yes flags='--json --no-wait --name --socket --help' ;;
    signal) targets=yes flags='--json --no-wait --name --socket --help' ;;
    reload) flags='--json --no-wait --name --socket --help' ;;
    help) flags='--help' ;;
    version) flags='--help' ;;
    esac
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    --workers) words='auto' ;;
    --memory-limit) words='none' ;;
    --threads) words='auto' ;;
    --strategy) words='spread pack exec:' ;;
    --pin) words='numa cores none' ;;
    --numa-memory) words='preferred bind interleave none' ;;
    --restart) words='on-failure always never' ;;
    --max-restarts) words='unlimited' ;;
    --max-age) words='none' ;;
    --ready) words='after: notify log: tcp http: exec:' ;;
    --health) words='none watchdog file: tcp http: exec:' ;;
    --rollout) words='auto overlap replace' ;;
    --log-format) words='text json raw' ;;
    esac
    if ((COMP_CWORD == 1)); then
        words='run plan machine batch status top logs start stop restart scale signal reload help version'
    elif [[ $current == -* ]]; then
        words=$flags
    elif [[ $targets ]]; then
        words=$(drover status --json 2>/dev/null | sed -nE 's/^ *\{"pool": "([^"]*)", "index": ([0-9]+).*/\1 \1:\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
}
complete -o default -F _drover drover
