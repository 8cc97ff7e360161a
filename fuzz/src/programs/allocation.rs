//! An `operator new` of the program's own, which counts, throws, or returns null under `-fcheck-new`.

use super::writer::Writer;

const OPERATOR: &str = "extern \"C++\" void *operator new(size_t size) {
  allocations++;
  if (exhaustion == 1) throw 1;
  return exhaustion ? (void *)(long)zero : malloc(size);
}";

pub fn scene(w: &mut Writer) -> String {
    w.text.shared.push("extern int allocations, exhaustion;".into());
    if w.claim("operator new") {
        w.declare("int allocations, exhaustion;");
        match w.choose("operator", "native native main") {
            "native" => w.text.native.push(OPERATOR.into()),
            _ => w.declare(OPERATOR),
        }
    }
    let exhaustion = match w.choose("exhaustion", "null null throw never") {
        "null" => {
            w.program.flags.insert("-fcheck-new");
            2
        }
        "throw" => 1,
        _ => 0,
    };
    w.declare("struct @job { int id = 7; };");
    let create = w.pick("form", &["new @job", "new @job[2]", "new @job[2 + zero]", "(@job *)new int(7)"]);
    let make = w.function("@job *@make(int n)", &format!("return {create};"));
    let made = w.call(&make, "0");
    let test = match w.choose("test", "caller callee") {
        "caller" => "job ? job->id : -1".into(),
        _ => {
            let test = w.function("int @identify(@job *job)", "return job ? job->id : -1;");
            w.call(&test, "job")
        }
    };
    // LLVM takes it that the operator leaves the program's variables alone, so they are used as volatile.
    format!(
        "*(volatile int *)&exhaustion = {exhaustion}; \
         try {{ @job *job = {made}; kept = job; show({test}); }} catch (int) {{ show(-2); }} \
         show(*(volatile int *)&allocations > 0);"
    )
}
