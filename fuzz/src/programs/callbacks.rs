//! The C library calls back into the program, which then uses an object of the caller's.

use super::objects::HOMES;
use super::writer::Writer;

pub fn scene(w: &mut Writer) -> String {
    let update = w.pick("update", &["*p += 5;", "*p = 8;", "show(*p);"]);
    let touch = w.function_anywhere("void @touch(int *p)", update);
    let touch = w.call(&touch, "p");
    w.declare("static int *volatile @current;");
    let (given, published) =
        (format!("int *p = (int *)given; {touch};"), format!("int *p = @current; {touch};"));
    let call = match w.choose("caller", "bsearch qsort thread key once signal") {
        "bsearch" => {
            w.function("int @back(const void *given, const void *item)", &format!("{given} return 0;"));
            "kept = bsearch(p, \"ab\", 1, 1, @back);"
        }
        "qsort" => {
            w.function("int @back(const void *a, const void *b)", &format!("{published} return 0;"));
            "char items[2] = {1, 2}; @current = p; qsort(items, 2, 1, @back);"
        }
        "thread" => {
            w.function("void *@back(void *given)", &format!("{given} return given;"));
            "pthread_t thread; void *result; pthread_create(&thread, 0, @back, p); pthread_join(thread, &result); \
             *(int *)result += 1;"
        }
        "key" => {
            w.function("void @back(void *given)", &given);
            let body = "pthread_key_t key; pthread_key_create(&key, @back); pthread_setspecific(key, given); return 0;";
            w.function("void *@thread(void *given)", body);
            "pthread_t thread; pthread_create(&thread, 0, @thread, p); pthread_join(thread, 0);"
        }
        "once" => {
            w.function("void @back(void)", &published);
            "static pthread_once_t once = PTHREAD_ONCE_INIT; @current = p; pthread_once(&once, @back);"
        }
        _ => {
            w.function("void @back(int number)", &published);
            "@current = p; signal(SIGUSR2, @back); raise(SIGUSR2);"
        }
    };
    let after = w.pick("after", &["", "*p += 1;", "show(*p); *p = 2;", "*p = 2;"]);
    let lender = w.function("void @lender(int *p)", &format!("*p += 10; {call} {after}"));
    let (create, release) = w.object(HOMES, 1);
    format!("{create} {} {}; show(*p); {release}", w.lend(), w.call(&lender, "p"))
}
