//! Control that comes back or never returns: a worker writes to an object between calls of which one jumps out, a
//! catcher takes the jump, and an owner holds the object. One function may have several of these roles.

use super::Dialect;
use super::objects::{HOMES, LASTING_HOMES};
use super::writer::Writer;

/// Declares what a mechanism needs, and gives the statement that jumps.
fn jump(w: &mut Writer, mechanism: &str) -> &'static str {
    let (buffer, statement) = match mechanism {
        "setjmp" => ("jmp_buf", "longjmp(@buffer, 1);"),
        "sigsetjmp" => ("sigjmp_buf", "siglongjmp(@buffer, 1);"),
        "signal" => {
            w.function("void @handler(int number)", "siglongjmp(@buffer, 1);");
            w.text.setup.push("signal(SIGUSR1, @handler);".into());
            ("sigjmp_buf", "raise(SIGUSR1);")
        }
        "builtin" => {
            w.text.shared.push("typedef void *@words[5];".into());
            ("@words", "__builtin_longjmp(@buffer, 1);")
        }
        "context" => {
            w.text.shared.push("#include <ucontext.h>".into());
            ("ucontext_t", "setcontext(&@buffer);")
        }
        "cleanup" => return "pthread_exit(0);",
        "vfork" => return "_exit(0);",
        "exit" => return "exit(0);",
        "throw" => return "throw 1;",
        _ => return "RaiseException(1, 0, 0, 0);",
    };
    w.text.shared.push(format!("extern {buffer} @buffer;"));
    w.declare(format!("{buffer} @buffer;"));
    statement
}

/// Statements that do `work`, and look at `cell` if it jumps.
fn catch(w: &mut Writer, mechanism: &str, cell: &str, work: &str) -> String {
    let pointer = if cell == "*p" { "p" } else { "0" };
    let note = format!("int *p = (int *)given; show({cell});");
    let recover = match w.choose("recovery", "read read update none") {
        "read" => format!("show({cell});"),
        "update" => format!("{cell} += 100;"),
        _ => String::new(),
    };
    let test = match mechanism {
        "setjmp" => "if (setjmp(@buffer))",
        "sigsetjmp" | "signal" => "if (sigsetjmp(@buffer, 1))",
        "builtin" => "if (__builtin_setjmp(@buffer))",
        "context" => "getcontext(&@buffer); if (!@failing)",
        "vfork" => return format!("if (vfork()) {{ {recover} }} else {{ {work} _exit(0); }}"),
        "throw" => return format!("try {{ {work} }} catch (int) {{ {recover} }}"),
        "cleanup" => {
            w.function("void @note(void *given)", &note);
            return format!("pthread_cleanup_push(@note, {pointer}); {work} pthread_cleanup_pop(0);");
        }
        "exit" => {
            w.declare("static void *@watched;");
            w.function("void @note(void)", &format!("void *given = @watched; {note}"));
            return format!("@watched = {pointer}; atexit(@note); {work}");
        }
        _ => {
            let (filter, work) = match w.choose("handler", "except filter finally") {
                "except" => ("1".into(), work.into()),
                "filter" => (format!("show({cell}), 1"), work.into()),
                _ => ("1".to_owned(), format!("__try {{ {work} }} __finally {{ show({cell}); }}")),
            };
            return format!("__try {{ {work} }} __except ({filter}) {{ {recover} }}");
        }
    };
    let otherwise = if w.chance("retry") { "" } else { "else " };
    format!("{test} {{ {recover} }} {otherwise}{{ {work} }}")
}

/// Writes to `cell`, with calls between them that may jump.
fn work(w: &mut Writer, mechanism: &str, cell: &str) -> String {
    let steps = w.pick("steps", &[1, 1, 2, 3]);
    w.text.shared.push("extern volatile int @failing;".into());
    let failing = w.pick("failing", &[1, steps]);
    w.declare(format!("volatile int @failing = {failing};"));
    let body = format!("if (step == @failing) {{ @failing = 0; {} }}", jump(w, mechanism));
    // `__builtin_longjmp` may not share a function with its `__builtin_setjmp`.
    let risky = match mechanism {
        "builtin" => w.function_with("NOINLINE static", "void @risky(int step)", &body),
        _ => w.function_anywhere("void @risky(int step)", &body),
    };
    let mut statements = String::new();
    for step in 1..=steps {
        let write = w.pick("write", &["=", "=", "=", "+="]);
        statements += &format!("{cell} {write} {step}0; {}; ", w.call(&risky, &step.to_string()));
    }
    statements + &format!("{cell} = 77;")
}

pub fn scene(w: &mut Writer) -> String {
    let mechanisms =
        "setjmp setjmp setjmp sigsetjmp signal builtin builtin cleanup cleanup context vfork exit";
    let mechanisms = match w.program.dialect {
        Dialect::C | Dialect::Firmware => mechanisms.into(),
        Dialect::Cxx => format!("{mechanisms} throw throw"),
        Dialect::Windows => "seh".into(),
    };
    let mechanism = w.choose("mechanism", &mechanisms);
    let by_name = w.choose("access", "pointer pointer pointer name") == "name";
    let (cell, parameter, argument) = if by_name { ("@cell", "int n", "0") } else { ("*p", "int *p", "p") };
    let roles = match mechanism {
        // What is special about a structured exception is that it leaves `nounwind` callees.
        "seh" => w.choose("roles", "worker-apart worker-apart worker-apart all-apart together"),
        _ => w.choose("roles", "together together owner-apart owner-apart worker-apart all-apart"),
    };

    let mut body = work(w, mechanism, cell);
    if let "worker-apart" | "all-apart" = roles {
        let worker = w.function(&format!("void @worker({parameter})"), &body);
        body = w.call(&worker, argument) + ";";
    }
    body = catch(w, mechanism, cell, &body);
    let owner_catches = matches!(roles, "together" | "worker-apart");
    if !owner_catches {
        let catcher = w.function(&format!("void @catcher({parameter})"), &body);
        body = w.call(&catcher, argument) + ";";
    }
    let (create, release) = if by_name {
        let linkage = w.linkage();
        w.declare(format!("{linkage}int @cell;"));
        ("@cell = 3;".into(), "")
    } else {
        // A second return leaves the changed locals of the function that it returns to indeterminate.
        let loses_locals = owner_catches && !matches!(mechanism, "throw" | "seh" | "exit");
        let (create, release) = w.object(if loses_locals { LASTING_HOMES } else { HOMES }, 1);
        (create + " " + &w.lend(), release)
    };
    let owner = w.function("int @owner(int n)", &format!("{create} {body} n = {cell}; {release} return n;"));
    let start = format!("show({});", w.call(&owner, "0"));
    if mechanism != "cleanup" {
        return start;
    }
    w.function("void *@thread(void *given)", &format!("{start} return 0;"));
    "pthread_t thread; pthread_create(&thread, 0, @thread, 0); pthread_join(thread, 0);".into()
}
