/* The CUDA driver: `cu.cuLaunchKernel(...)`. */
#pragma once
#include "cuda/libraries/library.h"
#include "cuda/nvidia/driver.h"

// clang-format off
#define DRIVER_FUNCTIONS(F)                                                                                  \
    F(cuInit) F(cuDriverGetVersion) F(cuGetErrorString)                                                      \
    F(cuDeviceGetCount) F(cuDeviceGet) F(cuDeviceGetName) F(cuDeviceGetAttribute) F(cuDeviceTotalMem)        \
    F(cuDevicePrimaryCtxRetain) F(cuDevicePrimaryCtxRelease) F(cuCtxPushCurrent) F(cuCtxPopCurrent)          \
    F(cuStreamCreate) F(cuStreamDestroy) F(cuStreamGetId) F(cuStreamSynchronize) F(cuStreamWaitEvent)        \
    F(cuStreamIsCapturing) F(cuThreadExchangeStreamCaptureMode)                                              \
    F(cuStreamBeginCapture) F(cuStreamEndCapture)                                                            \
    F(cuGraphInstantiateWithFlags) F(cuGraphLaunch) F(cuGraphDestroy) F(cuGraphExecDestroy)                  \
    F(cuEventCreate) F(cuEventDestroy) F(cuEventRecord) F(cuEventQuery) F(cuEventSynchronize)                \
    F(cuMemPoolCreate) F(cuMemPoolDestroy) F(cuMemPoolSetAttribute) F(cuMemAllocFromPoolAsync)               \
    F(cuMemFreeAsync) F(cuMemAlloc) F(cuMemFree) F(cuMemcpyHtoDAsync) F(cuMemcpyDtoHAsync)                   \
    F(cuMemsetD32Async)                                                                                      \
    F(cuModuleLoadData) F(cuModuleUnload) F(cuModuleGetFunction) F(cuModuleGetGlobal)                        \
    F(cuFuncSetAttribute) F(cuLaunchKernel) F(cuLaunchCooperativeKernel)
// clang-format on

extern struct driver_functions { DRIVER_FUNCTIONS(FUNCTION_FIELD) } cu;

extern library driver_library;

/* Turns a driver's result into a status whose message reads "cannot <step>: <the driver's words>". */
reams_status cu_check(CUresult result, const char *step);
