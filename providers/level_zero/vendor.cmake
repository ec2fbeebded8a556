tarn_vendor(level_zero level_zero/ze_api.h)
