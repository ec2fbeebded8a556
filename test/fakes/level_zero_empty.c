/* The tables that the fake Level Zero driver leaves empty. Loader 1.8 rejects a driver that does
 * not export them all. Their headers stay out, so one signature serves. */

#define EMPTY(api, Name)                                                    \
    [[gnu::visibility("default")]] int api##Get##Name##ProcAddrTable(void); \
    int api##Get##Name##ProcAddrTable(void)                                 \
    {                                                                       \
        return 0;                                                           \
    }

/* clang-format off */
EMPTY(ze, DeviceExp) EMPTY(ze, CommandQueue) EMPTY(ze, Image) EMPTY(ze, ImageExp) EMPTY(ze, Fence)
EMPTY(ze, EventExp) EMPTY(ze, Module) EMPTY(ze, ModuleBuildLog) EMPTY(ze, Kernel)
EMPTY(ze, KernelExp) EMPTY(ze, Sampler) EMPTY(ze, FabricVertexExp) EMPTY(ze, FabricEdgeExp)
EMPTY(zes, Driver) EMPTY(zes, Device) EMPTY(zes, Scheduler) EMPTY(zes, PerformanceFactor)
EMPTY(zes, Power) EMPTY(zes, Frequency) EMPTY(zes, Engine) EMPTY(zes, Standby) EMPTY(zes, Firmware)
EMPTY(zes, Memory) EMPTY(zes, FabricPort) EMPTY(zes, Temperature) EMPTY(zes, Psu) EMPTY(zes, Fan)
EMPTY(zes, Led) EMPTY(zes, Ras) EMPTY(zes, Diagnostics)
EMPTY(zet, Device) EMPTY(zet, Context) EMPTY(zet, CommandList) EMPTY(zet, Module) EMPTY(zet, Kernel)
EMPTY(zet, MetricGroup) EMPTY(zet, MetricGroupExp) EMPTY(zet, Metric) EMPTY(zet, MetricStreamer)
EMPTY(zet, MetricQueryPool) EMPTY(zet, MetricQuery) EMPTY(zet, TracerExp) EMPTY(zet, Debug)
    /* clang-format on */
