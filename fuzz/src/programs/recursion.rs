//! Deep recursion around an allocation, which has room on the heap and none on the stack.

use super::writer::{Function, Writer};

/// Statements that use a new block to set `one`, and do `meanwhile` before or after they release it.
fn scratch(w: &mut Writer, meanwhile: &str) -> String {
    let count = w.pick("size", &[32, 32, 32, 24, 64, 250]);
    let (create, release) = w.object("malloc malloc calloc new", count);
    let fill = match w.choose("use", "library callee") {
        "library" => format!("one = snprintf((char *)p, {count}, \"%ld\", n) > 0;"),
        _ => {
            let body = format!("for (int i = 0; i < {count}; i++) p[i] = i; return p[1 + zero];");
            let fill = w.function("int @fill(int *p)", &body);
            format!("one = {};", w.call(&fill, "p"))
        }
    };
    match w.chance("held") {
        true => format!("{create} {fill} {meanwhile} {release}"),
        false => format!("{create} {fill} {release} {meanwhile}"),
    }
}

/// A function that leads back to `walk`.
fn cycle(w: &mut Writer, walk: Function) -> Function {
    match w.choose("cycle", "self self mutual native") {
        "self" => walk,
        "mutual" => w.function("long @partner(long n)", "return @walk(n) % 1000003;"),
        _ => {
            w.text.shared.push("typedef long @visitor(long);".into());
            w.native_function("long @visit(@visitor *to, long n)", "return to(n);");
            w.function("long @partner(long n)", "return @visit(@walk, n);")
        }
    }
}

pub fn scene(w: &mut Writer) -> String {
    let walk = w.prototype("long @walk(long n)");
    let next = cycle(w, walk.clone());
    let descend = format!("below = {};", w.call(&next, "n - 1"));
    let step = if w.chance("in-helper") {
        let body = format!("int one; {} return one;", scratch(w, ""));
        let helper = w.function("int @helper(long n)", &body);
        format!("one = {}; {descend}", w.call(&helper, "n"))
    } else {
        scratch(w, &descend)
    };
    w.define(&walk, &format!("if (!n) return 0; int one; long below; {step} return below % 1000003 + one;"));
    "show(@walk(DEEP / 12) == DEEP / 12);".into()
}
