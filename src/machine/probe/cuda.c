#include "cuda.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"
#include "drover/base/text.h"

enum { ATTRIBUTE_COMPUTE_MODE = 20, UUID_BYTES = 16, CUDA_NOT_SUPPORTED = 801 };

/* The first three are required. */
static struct {
    int (*init)(unsigned flags);
    int (*count)(int *count);
    int (*device)(int *device, int ordinal);
    int (*name)(char *name, int size, int device);
    int (*uuid)(unsigned char *uuid, int device);
    int (*memory)(size_t *bytes, int device);
    int (*pci)(char *address, int size, int device);
    int (*attribute)(int *value, int attribute, int device);
} cuda;

bool cuda_load(const char **cause)
{
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY);
    if (!library) {
        const char *message = dlerror();
        if (!driver_is_missing(message))
            *cause = message;
        return false;
    }
    cuda.init = dlsym(library, "cuInit");
    cuda.count = dlsym(library, "cuDeviceGetCount");
    cuda.device = dlsym(library, "cuDeviceGet");
    cuda.name = dlsym(library, "cuDeviceGetName");
    cuda.uuid = dlsym(library, "cuDeviceGetUuid_v2");
    if (!cuda.uuid) /* before CUDA 11.4 */
        cuda.uuid = dlsym(library, "cuDeviceGetUuid");
    cuda.memory = dlsym(library, "cuDeviceTotalMem_v2");
    cuda.pci = dlsym(library, "cuDeviceGetPCIBusId");
    cuda.attribute = dlsym(library, "cuDeviceGetAttribute");
    if (cuda.init && cuda.count && cuda.device)
        return true;
    *cause = DRIVER_LIBRARY " lacks cuInit, cuDeviceGetCount or cuDeviceGet";
    return false;
}

static int read_uuid(Device *device, int handle)
{
    unsigned char bytes[UUID_BYTES];
    int status = cuda.uuid ? cuda.uuid(bytes, handle) : CUDA_NOT_SUPPORTED;
    if (status != 0)
        return status;
    char *end = stpcpy(device->uuid, device->instance ? "MIG" : "GPU");
    for (int i = 0; i < UUID_BYTES; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, sizeof "-ff", "%s%02x", starts_group ? "-" : "", bytes[i]);
    }
    return 0;
}

/* A card that cannot say who it is has failed; any other detail may just be unknown. */
static int read_device(Device *device)
{
    int handle;
    int status = cuda.device(&handle, device->ordinal);
    if (status != 0)
        return status;
    if (cuda.pci && cuda.pci(device->pci, sizeof device->pci - 1, handle) != 0)
        *device->pci = '\0';
    for (char *letter = device->pci; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    status = cuda.name ? cuda.name(device->name, sizeof device->name - 1, handle) : 0;
    device->instance = strstr(device->name, " MIG ") != NULL;
    int uuid_status = read_uuid(device, handle);
    size_t bytes;
    if (cuda.memory && cuda.memory(&bytes, handle) == 0)
        device->memory = (Bytes)bytes;
    int mode;
    if (cuda.attribute && cuda.attribute(&mode, ATTRIBUTE_COMPUTE_MODE, handle) == 0)
        device_set_compute_mode(device, mode);
    return status == 0 && uuid_status != CUDA_NOT_SUPPORTED ? uuid_status : status;
}

static int read_devices(Look *look)
{
    int count = 0;
    int status = cuda.init(0);
    if (status == 0)
        status = cuda.count(&count);
    for (int i = 0; status == 0 && i < count && i < LIMIT_GPUS; i++) {
        Device *device = &look->devices[look->count++];
        device->index = device->ordinal = i;
        int failure = read_device(device);
        if (failure != 0)
            device_set_fault(device, "is lost or broken (CUDA error %d); see `dmesg`", failure);
    }
    return status;
}

static void choose_devices(const char *mask)
{
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    if (mask)
        setenv("CUDA_VISIBLE_DEVICES", mask, 1);
    else
        unsetenv("CUDA_VISIBLE_DEVICES");
}

static Look *start_look(bool inherited, const char *mask)
{
    Look *look =
        mmap(NULL, sizeof *look, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (look == MAP_FAILED)
        memory_exhausted();
    look->status = LOOK_CRASHED;
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        /* A look that hangs must end with the probe. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (!inherited)
            choose_devices(mask);
        if (getppid() == parent)
            look->status = read_devices(look);
        _exit(0);
    }
    look->child = child;
    if (child < 0)
        look->status = LOOK_NOT_STARTED;
    return look;
}

Look *cuda_look_inherited(void)
{
    return start_look(true, NULL);
}

Look *cuda_look(const char *mask)
{
    return start_look(false, mask);
}

void cuda_wait(const Look *look)
{
    if (look->child > 0)
        TEMP_FAILURE_RETRY(waitpid(look->child, NULL, 0));
}

static const struct {
    int status;
    const char *cause, *fix;
} failures[] = {
    {2, "ran out of memory", "free some memory, or lift `ulimit -v`"},
    {3, "could not initialise", "check `nvidia-smi`, and that nvidia-persistenced is running"},
    {46, "finds its cards busy or unavailable", "check `nvidia-smi` for their compute mode"},
    {CUDA_INVALID_DEVICE, "cannot open one of its cards",
     "find it with `nvidia-smi`, and reset it or leave it out of CUDA_VISIBLE_DEVICES"},
    {304, "was refused a system call", "allow access to /dev/nvidia* and /proc/driver/nvidia"},
    {CUDA_NOT_READY, "is not ready yet",
     "wait for it, and on a machine with NVSwitches check that nvidia-fabricmanager is running"},
    {803, "has a version mismatch between libcuda and the kernel module",
     "reboot after a driver update, or remove the stray libcuda.so.1 from the library path"},
    {804, "has a version mismatch: these cards cannot use a forward-compatibility libcuda",
     "update the host's driver, or remove the cuda-compat package"},
    {805, "cannot reach the MPS server", "start nvidia-cuda-mps-control, or unset CUDA_MPS_*"},
    {999, "failed, often for want of the nvidia-uvm module or its device",
     "run `nvidia-modprobe -u -c 0`, and check `nvidia-smi` and `dmesg`"},
};

const char *cuda_explain(Arena *arena, int status)
{
    if (status == LOOK_CRASHED)
        return "the NVIDIA driver crashed while listing its cards; check `nvidia-smi` and `dmesg`";
    if (status == LOOK_NOT_STARTED)
        return "cannot start a process to ask the NVIDIA driver; raise the limit on processes";
    const char *cause = "failed";
    const char *fix = "check `nvidia-smi` and `dmesg`";
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        if (failures[i].status == status) {
            cause = failures[i].cause;
            fix = failures[i].fix;
        }
    }
    return arena_format(arena, "the NVIDIA driver %s (CUDA error %d); %s", cause, status, fix);
}
