// lwIP's defaults suit this compiler. They include assertions that print and abort.
#define LWIP_RAND() ((u32_t)rand())
