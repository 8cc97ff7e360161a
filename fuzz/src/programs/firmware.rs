//! A handler that takes the place of a weak default in the start-up code's table of vectors.

use super::writer::Writer;

pub const TARGETS: [&str; 3] =
    ["--target=thumbv7m-none-eabi", "--target=armv7a-none-eabi", "--target=riscv32-unknown-elf"];

pub fn scene(w: &mut Writer) -> String {
    let name = w.choose("name", "@SysTick_Handler @USART1_IRQHandler @timer_isr @on_tick");
    w.text.startup.push(format!(
        "static void @unexpected(void) {{}} void {name}(void) __attribute__((weak, alias(\"@unexpected\")));\n\
         static void (*const @vector)(void) __attribute__((used, section(\".vectors\"))) = {name};"
    ));
    let attribute = w.maybe("interrupt", "__attribute__((interrupt))");
    w.declare("static volatile int @ticks;");
    w.function_with(&attribute, &format!("void {name}(void)"), "@ticks = @ticks + 1;");
    "while (@ticks < 3) {}".into()
}
