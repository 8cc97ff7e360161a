//! Symbols that assembly names, in each way that they can be spelled.

use super::writer::Writer;

pub fn scene(w: &mut Writer) -> String {
    let (symbol, is_quoted) = match w.choose("spelling", "plain dollar dollar dollars dot dash space accent")
    {
        "plain" => ("@ticks", w.chance("quoted")),
        "dollar" => ("@sys$ticks", w.chance("quoted")),
        "dollars" => ("@$$ticks$", false),
        "dot" => ("@ticks.v2", false),
        "dash" => ("@sys-ticks", true),
        "space" => ("@sys ticks", true),
        _ => ("@zähler", true),
    };
    let name = if is_quoted { format!("\\\"{symbol}\\\"") } else { symbol.into() };
    let specifiers = w.pick("kept-by", &["", "", "__attribute__((used)) static "]);
    let action = w.choose("action", "write write read call address");
    let is_function = matches!(action, "call" | "address");
    let own_use = if is_function {
        w.declare(format!("NOINLINE {specifiers}int @symbol(int n) __asm__(\"{symbol}\");"));
        w.text.definitions.push("int @symbol(int n) { return n * 3 + 1; }".into());
        w.maybe("also-called", "show(@symbol(2));")
    } else {
        w.declare(format!("{specifiers}int @symbol __asm__(\"{symbol}\") = 5;"));
        w.maybe("also-read", "show(@symbol);")
    };
    // Each leaves its result, or the address of the function, in `rax`.
    let code = match action {
        "write" => format!("incl {name}(%rip); movl {name}(%rip), %eax"),
        "read" => format!("movl {name}(%rip), %eax"),
        "call" => format!("leaq {name}(%rip), %rax"),
        _ => format!(".pushsection .data; 1: .quad {name}; .popsection; movq 1b(%rip), %rax"),
    };
    let header = "long @stub(int n)";
    let stub = match w.choose("assembly", "inline inline file naked") {
        "inline" => {
            let code = code.replace('%', "%%");
            w.function(
                header,
                &format!("long r; __asm__ volatile(\"{code}\" : \"=a\"(r) :: \"memory\"); return r;"),
            )
        }
        "file" => {
            w.declare(format!(
                "{header}; __asm__(\".pushsection .text; .globl @stub; @stub: {code}; ret; .popsection\");"
            ));
            super::writer::Function::new(header)
        }
        _ => w.function_with("__attribute__((naked)) static", header, &format!("__asm__(\"{code}; ret\");")),
    };
    let call = w.call(&stub, "0");
    match is_function {
        true => format!("show(((int (*)(int)){call})(7)); {own_use}"),
        false => format!("{} show({call}); {own_use}", w.maybe("stored", "@symbol = 20;")),
    }
}
