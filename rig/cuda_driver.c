/* This stands in for NVIDIA's driver. It lists cards whose memory is the host's, and can run no kernel. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

int cuInit(unsigned flags) { return setting("FAKE_CUDA_STATUS", 0); }
int cuDriverGetVersion(int *version) { *version = setting("FAKE_CUDA_VERSION", 13000); return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Simulated card"); return 0; }
int cuDeviceGetPCIBusId(char *id, int size, int device) { snprintf(id, size, "0000:0%d:00.0", device); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 80000000000; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = (void *)1; return 0; }
int cuCtxSetCurrent(void *context) { return context ? 0 : 201; }
int cuStreamSynchronize(void *stream) { return 0; }
int cuMemAlloc_v2(void **address, size_t size) { return size < 1e9 && (*address = malloc(size)) ? 0 : 2; }
int cuMemFree_v2(void *address) { free(address); return 0; }
int cuMemcpyDtoD_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }

int cuDeviceGetCount(int *count) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    for (*count = visible ? 1 : setting("FAKE_CUDA_CARDS", 1); visible && *visible; visible++)
        *count += *visible == ',';
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    int capability = setting("FAKE_CUDA_CAPABILITY", 90);
    *value = attribute == 75 ? capability / 10 : capability % 10;
    return 0;
}

int cuMemGetInfo_v2(size_t *available, size_t *total) {
    *available = setting("FAKE_CUDA_FREE_MB", 70000) * (size_t)1000000;
    return cuDeviceTotalMem_v2(total, 0);
}

int cuGetErrorString(int status, const char **text) {
    *text = status == 2 ? "out of memory" : "system has unsupported display driver / cuda driver combination";
    return 0;
}
