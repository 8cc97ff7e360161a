//! Generated kernels that pass generic pointers around compute the same once those are narrowed.

use attrium_frontend::text;
use attrium_fuzz::load;
use attrium_ir::Module;
use attrium_oracle::interpret::kernel::expect;
use attrium_oracle::launch::{Argument, Launch};
use fastrand::Rng;

const P: &str = "ptr addrspace(4)";
const HELPERS: usize = 4;
/// The words of each object. No chain of steps leads further.
const WORDS: i32 = 256;

/// Statements over the generic `pointers`, which call the helpers from `first` on. Ends with `%result`.
fn body(rng: &mut Rng, mut pointers: Vec<String>, first: usize) -> String {
    let mut code = format!("%slot = alloca {P}\n");
    for n in 0..rng.usize(3..8) {
        let [a, b] = [(); 2].map(|()| rng.choice(&pointers).unwrap().clone());
        let test = format!("%v{n} = load i32, {P} {a}\n%c{n} = trunc i32 %v{n} to i1\n");
        code += &match rng.u8(..8) {
            0 => format!("%p{n} = getelementptr i32, {P} {a}, i64 1\n"),
            1 => format!("{test}%p{n} = select i1 %c{n}, {P} {a}, {P} {b}\n"),
            2 => format!(
                "{test}br i1 %c{n}, label %a{n}, label %b{n}\na{n}:\nbr label %j{n}\nb{n}:\nbr label %j{n}\n\
                 j{n}:\n%p{n} = phi {P} [ {a}, %a{n} ], [ {b}, %b{n} ]\n"
            ),
            3 => format!("store {P} {a}, ptr %slot\n%p{n} = load {P}, ptr %slot\n"),
            4 => format!("%c{n} = icmp eq {P} {a}, {b}\n%p{n} = select i1 %c{n}, {P} {b}, {P} {a}\n"),
            _ if first == HELPERS => format!("%p{n} = getelementptr i8, {P} {a}, i64 0\n"),
            _ => format!("%p{n} = call spir_func {P} @h{}({P} {a}, {P} {b})\n", rng.usize(first..HELPERS)),
        };
        code += &format!(
            "%w{n} = load i32, {P} %p{n}\n%x{n} = add i32 %w{n}, {}\nstore i32 %x{n}, {P} {b}\n",
            n + 1
        );
        pointers.push(format!("%p{n}"));
    }
    code + &format!("%result = getelementptr i8, {P} {}, i64 0\n", rng.choice(&pointers).unwrap())
}

fn kernel(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let mut source =
        format!("target triple = \"spir64\"\n@tile = internal addrspace(3) global [{WORDS} x i32] undef\n");
    for index in 0..HELPERS {
        let (linkage, code) = (
            if rng.u8(..4) == 0 { "" } else { "internal" },
            body(rng, vec!["%a".into(), "%b".into()], index + 1),
        );
        source += &format!(
            "define {linkage} spir_func {P} @h{index}({P} %a, {P} %b) {{\n{code}ret {P} %result\n}}\n"
        );
    }
    let tile = format!("addrspacecast (ptr addrspace(3) @tile to {P})");
    let code = body(rng, vec!["%g".into(), "%h".into(), "%own".into(), tile.clone()], 0);
    let copy = |to: &str, from: &str| {
        format!("call void @llvm.memcpy.p4.p4.i64({P} {to}, {P} {from}, i64 {}, i1 false)\n", 4 * WORDS)
    };
    let (before, after) =
        (copy("%own", "%g") + &copy(&tile, "%h"), copy("%own.out", "%own") + &copy("%tile.out", &tile));
    source + &format!(
        "define spir_kernel void @k(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2, ptr addrspace(1) %3) {{
           %stack = alloca [{WORDS} x i32]
           %own = addrspacecast ptr %stack to {P}
           %g = addrspacecast ptr addrspace(1) %0 to {P}
           %h = addrspacecast ptr addrspace(1) %1 to {P}
           %own.out = addrspacecast ptr addrspace(1) %2 to {P}
           %tile.out = addrspacecast ptr addrspace(1) %3 to {P}
           {before}{code}{after}ret void\n}}"
    )
}

#[test]
fn narrowing_and_optimising_keep_what_a_kernel_computes() {
    let numbers = |step: i32| Argument::ints(&(0..WORDS).map(|index| index * step / 2).collect::<Vec<_>>());
    let launch = Launch::new("k", [3, 7, 0, 0].map(numbers).into()).with_size(1, 1);
    let optimize = |module: &mut Module| _ = attrium_rewrite::optimize(module, &Default::default()).unwrap();
    let mut clones = 0;
    for seed in 0..60 {
        let source = kernel(seed);
        let expected = expect(&load(&source).unwrap(), &launch).unwrap();
        for rewrite in [
            |module: &mut attrium_ir::Module| {
                attrium_rewrite::narrow_address_spaces(module, attrium_attributes::Options::default())
                    .unwrap()
            },
            optimize,
        ] {
            let mut module = load(&source).unwrap();
            rewrite(&mut module);
            let output = text::to_string(&module);
            clones += usize::from(output.contains(".as"));
            let found =
                expect(&load(&output).unwrap(), &launch).unwrap_or_else(|fault| panic!("{fault}\n{output}"));
            assert!(found.0 == expected.0, "seed {seed}:\n{source}\n{output}");
        }
    }
    assert!(clones > 40, "{clones}");
}
