//! A machine whose states pass control round by tail calls, more often than the stack has room for frames.

use super::writer::Writer;

/// What the machine returns: a name, the type, and the statement that stops it.
const ENDINGS: [(&str, &str, &str); 11] = [
    ("constant", "int ", "return 0;"),
    ("range", "int ", "return vm->steps < 0 ? 1 : 2;"),
    ("field", "int ", "return vm->status;"),
    ("argument", "long ", "return mode;"),
    ("narrow", "unsigned char ", "return 200;"),
    ("real", "double ", "return 2.0;"),
    ("self", "struct @vm *", "return vm;"),
    ("address", "struct @vm *", "return &@spare;"),
    ("null", "struct @vm *", "return 0;"),
    ("void", "void ", "return;"),
    ("exit", "int ", "show(vm->steps / DEEP); exit(0);"),
];

/// What a state does besides counting its step.
fn chore(w: &mut Writer) -> String {
    match w.choose("chore", "none none none mode limit scratch") {
        "none" => String::new(),
        "mode" => "if (mode != 5) vm->steps /= mode;".into(),
        "limit" => "if (*limit != 8) vm->steps = 0;".into(),
        _ => {
            let (create, release) = w.object("malloc calloc new", 4);
            format!("{{ {create} {} if (*p != 3) vm->steps = 0; {release} }}", w.lend())
        }
    }
}

pub fn scene(w: &mut Writer) -> String {
    let must = if w.chance("musttail") { "__attribute__((musttail)) " } else { "" };
    let convention = w.pick("convention", &["", "", "", "__attribute__((preserve_none)) "]);
    let names = ENDINGS.map(|ending| ending.0).join(" ");
    let ending = w.choose("ending", &names);
    let (_, result, stop) =
        ENDINGS.into_iter().find(|entry| entry.0 == ending).expect("it was chosen from these");
    let count = w.pick("states", &[2, 3, 4, 5]);
    let header = |name: &str| {
        format!("{convention}{result}{name}(struct @vm *vm, long left, long mode, const int *limit)")
    };

    w.declare(format!("struct @vm; typedef {};", header("@state")));
    w.declare("static struct @vm { long steps; int status; @state *next; } @spare; static int @limit = 8;");
    let states: Vec<_> = (0..=count).map(|index| w.prototype(&header(&format!("@state{index}")))).collect();
    let list = |item: &dyn Fn(usize) -> String| (0..=count).map(item).collect::<Vec<_>>().join(", ");
    let dispatch = w.choose("dispatch", "direct table table threaded field");
    if let "table" | "threaded" = dispatch {
        w.declare(format!(
            "static @state *const @states[] = {{{}}};",
            list(&|index| format!("@state{index}"))
        ));
        w.declare(format!("unsigned char @script[] = {{{}}};", list(&|index| index.to_string())));
    }
    let go = |index: usize, left: &str| {
        let (before, callee) = match dispatch {
            "direct" => (String::new(), format!("@state{index}")),
            "table" => (String::new(), format!("@states[{index} + zero]")),
            "threaded" => (String::new(), format!("@states[@script[{index}]]")),
            _ => (format!("vm->next = zero ? @state0 : @state{index}; "), "vm->next".into()),
        };
        format!("{{ {before}{must}return {callee}(vm, {left}, mode, limit); }}")
    };
    let end = if w.chance("halting-state") { go(count, "0") } else { format!("{{ {stop} }}") };
    w.define(&states[0], &format!("if (!left) {end} vm->steps++; {}", go(1, "left - 1")));
    for (index, state) in states[..count].iter().enumerate().skip(1) {
        let body = format!("vm->steps++; {} {}", chore(w), go((index + 1) % count, "left"));
        w.define(state, &body);
    }
    w.define(&states[count], stop);

    let call = "@state0(&vm, DEEP, 5, &@limit)";
    let start = match result {
        _ if result == "void " || w.chance("result-unused") => format!("{call};"),
        "struct @vm *" => format!("struct @vm *end = {call}; show(end == &vm); show(end == &@spare);"),
        _ => format!("show({call});"),
    };
    format!("struct @vm vm = {{0, 4, 0}}; {start} show(vm.steps / DEEP);")
}
