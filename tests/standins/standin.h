/*
 * Stand-ins for NVIDIA's libraries. Put BUILD/tests/standins/cuda, and for NVML also
 * BUILD/tests/standins/nvml, in LD_LIBRARY_PATH.
 *
 * The driver is described by $STANDIN_GPUS, or by the file that $STANDIN_GPUS_FILE names. Each
 * process reads it when it initialises a library, so a test may replace the file under a daemon.
 * Entries end at ";" or a line's end; an entry is a list of settings parted by ",".
 *
 *     STANDIN_GPUS="cards=2"
 *     STANDIN_GPUS="cards=1,name=Tesla T4,memory=15360; cards=1,lost; cards=2,mig=3; init=802"
 *
 * An entry that starts with cards=N adds N cards. They are in PCI order: card I is on bus 0x10 + I
 * of domain 00d0 and has the UUID GPU-0000000I-0000-4000-8000-000000000000 (I in hexadecimal).
 *
 *     name=TEXT    default "NVIDIA Stand-in"
 *     memory=MIB   default 16384; with 0 the memory queries say "not supported"
 *     used=MIB     memory in use, and processes=N, the programs on the card; both as NVML sees them
 *     pid=N        one more program on the card: it has `used` memory and load=N percent of its
 * time mode=N       the compute mode: 2 prohibited, 3 one process only speed=N      without
 * CUDA_DEVICE_ORDER=PCI_BUS_ID, faster cards come first mig=N        split into N instances; the
 * UUID of instance J starts with MIG- and ends in J + 1 lost         NVML gives error 15; CUDA
 * leaves it out, and later cards take its number gap the same, but later cards keep their numbers
 * in CUDA_VISIBLE_DEVICES broken       NVML gives error 15; CUDA counts it, but fails every query
 * about it fatal        cuInit gives 999 whenever this card is visible
 *
 * Settings of the whole driver:
 *
 *     init=N       what cuInit returns, such as 802 (not ready) or 803 (mismatch)
 *     nvml_init=N  what nvmlInit returns
 *     hang, crash  cuInit never returns, or dies of SIGKILL
 *     noise        cuInit prints on standard output
 */
#pragma once

#include <stddef.h>

enum { STANDIN_MOST_CARDS = 64, STANDIN_MOST_INSTANCES = 7, STANDIN_UUID_SIZE = 41 };

typedef struct {
    char name[96];
    int memory, used, processes, pid, load, mode, speed, mig, lost, gap, broken, fatal;
} StandinCard;

typedef struct {
    int init, nvml_init, hang, crash, noise;
    int count;
    StandinCard cards[STANDIN_MOST_CARDS];
} StandinDriver;

/* A whole card, or with `instance` from 1 one of its MIG instances. */
typedef struct {
    int card, instance;
} StandinDevice;

#pragma GCC visibility push(hidden)
extern StandinDriver standin;

/* Fills `standin`. Aborts on a setting that it does not know. */
void standin_load(void);
void standin_uuid(StandinDevice device, char *uuid, size_t size);
void standin_name(StandinDevice device, char *name, size_t size);
size_t standin_memory(StandinDevice device);
#pragma GCC visibility pop
