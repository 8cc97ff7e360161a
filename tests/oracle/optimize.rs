//! `optimize` beside LLVM: what its LTO leaves undone, what it makes of the result, and what programs then print.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use attrium_rewrite::Rewrite;

use crate::support::{corpus, filter, oracle, repository, run, tempdir};

fn optimized(input: &Path, options: &[&str]) -> Vec<u8> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_attrium"));
    filter(command.arg("optimize").arg(input).args(["-o", "-", "--check-fixpoint"]).args(options), b"")
}

/// Without the option, LLVM would drop invalid debug info with no more than a warning.
fn opt(passes: &str, module: &[u8]) -> String {
    let mut command = Command::new("opt-22");
    command.args(["-S", "-disable-auto-upgrade-debug-info", &format!("-passes={passes}")]);
    String::from_utf8_lossy(&filter(&mut command, module)).into_owned()
}

fn case(name: &str) -> PathBuf {
    repository("rewrite/tests/cases/optimize").join(name)
}

#[test]
fn each_rewrite_does_something_that_lto_does_not() {
    let mut compared = Vec::new();
    for path in fs::read_dir(case("")).unwrap().map(|entry| entry.unwrap().path()) {
        let (source, ours) = (fs::read_to_string(&path).unwrap(), optimized(&path, &[]));
        let ours = opt("lto<O2>", &ours);
        for text in source.lines().filter_map(|line| line.strip_prefix("; beyond-lto: ")) {
            assert!(opt("lto<O2>", source.as_bytes()).contains(text), "LLVM manages {}", path.display());
            assert!(!ours.contains(text), "{}:\n{ours}", path.display());
            compared.push(path.clone());
        }
    }
    // That one only adds marks.
    for rewrite in Rewrite::ALL.iter().filter(|&&rewrite| rewrite != Rewrite::SafeAccesses) {
        let name = match rewrite.name() {
            "address-spaces" => "two-address-spaces",
            "invariant-loads" => "helper-loads",
            name => name,
        };
        assert!(compared.contains(&case(&format!("{name}.ll"))), "no case for {rewrite:?}");
    }
}

/// The loads, other than of parameters, in the PTX of a module, which `ptxas` must accept.
fn ptx_loads(module: &[u8]) -> Vec<String> {
    let (directory, ptx) = (tempdir().unwrap(), filter(Command::new("llc-22").arg("-mcpu=sm_80"), module));
    fs::write(directory.path().join("k.ptx"), &ptx).unwrap();
    run(oracle("ptxas").args(["-arch=sm_80", "k.ptx", "-o", "k.cubin"]).current_dir(directory.path()));
    let text = String::from_utf8(ptx).unwrap();
    let loads =
        text.split_whitespace().filter(|word| word.starts_with("ld.") && !word.starts_with("ld.param"));
    let mut loads: Vec<String> = loads.map(|load| load.rsplit_once('.').unwrap().0.into()).collect();
    loads.sort();
    loads
}

#[test]
fn a_helper_loads_as_well_as_its_kernel() {
    assert_eq!(ptx_loads(&fs::read(case("helper-loads.ll")).unwrap()), ["ld", "ld", "ld", "ld", "ld.global"]);
    assert_eq!(ptx_loads(&optimized(&case("helper-loads.ll"), &[])), ["ld.global.nc", "ld.global.nc.v4"]);
    let both = ptx_loads(&optimized(&case("two-address-spaces.ll"), &[]));
    assert_eq!(both, ["ld.global.nc", "ld.global.nc.v4", "ld.shared.v4"]);
}

#[test]
fn narrowed_amdgpu_code_has_no_flat_access() {
    let flat_loads = |module: &[u8]| {
        let assembly = filter(Command::new("llc-22").arg("-mcpu=gfx90a"), module);
        String::from_utf8(assembly).unwrap().matches("flat_load").count()
    };
    let directory = tempdir().unwrap();
    let source = fs::read_to_string(case("two-address-spaces.ll")).unwrap();
    let source =
        source.replace("nvptx64-nvidia-cuda", "amdgcn-amd-amdhsa").replace("ptx_kernel", "amdgpu_kernel");
    let source = source.replace("nvvm.read.ptx.sreg.tid.x", "amdgcn.workitem.id.x");
    fs::write(directory.path().join("k.ll"), &source).unwrap();
    assert!(flat_loads(source.as_bytes()) > 0);
    assert_eq!(flat_loads(&optimized(&directory.path().join("k.ll"), &[])), 0);
}

#[test]
fn the_cuda_kernels_lose_their_generic_loads() {
    let mut script = Command::new(repository("bench/cuda"));
    script.args(["--attrium", env!("CARGO_BIN_EXE_attrium"), "--blocks", "64", "--ptxas"]);
    let printed = run(script.arg(oracle("ptxas").get_program()));
    let row = printed.lines().find_map(|line| line.strip_prefix("| Generic loads | ")).unwrap();
    assert!(row.ends_with("| 0 |") && !row.starts_with('0'), "{printed}");
    assert!(!printed.contains("| Vector loads | 0 | 0 |"), "{printed}");
}

fn printed_by(module: &[u8], directory: &Path) -> String {
    let program = directory.join("program");
    filter(
        Command::new("clang++-22").args(["-w", "-fuse-ld=lld", "-x", "ir", "-", "-lm", "-o"]).arg(&program),
        module,
    );
    run(&mut Command::new(program))
}

#[test]
fn lua_runs_as_before() {
    let (directory, lua) = (tempdir().unwrap(), corpus("lua.bc"));
    let expected = printed_by(&fs::read(&lua).unwrap(), directory.path());
    assert_eq!(printed_by(&optimized(&lua, &[]), directory.path()), expected);
}

#[test]
fn a_cxx_program_keeps_its_behaviour_and_valid_debug_info() {
    let directory = tempdir().unwrap();
    let module = directory.path().join("cxx.bc");
    let mut compile = Command::new("clang++-22");
    compile.args(["-Oz", "-g", "-emit-llvm", "-c"]).arg(repository("bench/corpus/drivers/cxx.cpp"));
    run(compile.arg("-o").arg(&module));
    let closed = optimized(&module, &["--closed-world"]);
    let text = opt("verify", &closed);
    assert!(["DW_CC_nocall", "@outlined(", ".merged("].iter().all(|mark| text.contains(mark)));
    assert_eq!(
        printed_by(&closed, directory.path()),
        printed_by(&fs::read(module).unwrap(), directory.path())
    );
    run(Command::new("llvm-dwarfdump-22")
        .args(["--verify", "--quiet"])
        .arg(directory.path().join("program")));
}

/// The pipeline of `bench/run --tables shrink`, on its smallest program.
#[test]
fn the_cxx_program_shrinks_beside_lto_and_runs_as_before() {
    let directory = tempdir().unwrap();
    let [module, object, program] = ["in.bc", "out.o", "program"].map(|name| directory.path().join(name));
    let for_size =
        ["-passes=forceattrs,lto-pre-link<Oz>", "-force-attribute=minsize", "-force-attribute=optsize"];
    run(Command::new("opt-22").args(for_size).arg(corpus("cxx.bc")).arg("-o").arg(&module));
    let [before, after] = [fs::read(&module).unwrap(), optimized(&module, &[])].map(|module| {
        let finished = opt("lto<Oz>,mergefunc", &module);
        filter(
            Command::new("llc-22").args(["-filetype=obj", "-relocation-model=pic", "-o"]).arg(&object),
            finished.as_bytes(),
        );
        run(Command::new("clang++-22").arg("-fuse-ld=lld").arg(&object).arg("-o").arg(&program));
        let sections = run(Command::new("llvm-size-22").arg("-A").arg(&object));
        let code = sections.lines().filter(|line| line.starts_with(".text"));
        let bytes: u64 =
            code.map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()).sum();
        (bytes, run(&mut Command::new(&program)))
    });
    assert_eq!(after.1, before.1);
    assert!(after.0 * 100 <= before.0 * 95, "{} bytes became {}", before.0, after.0);
}

#[test]
fn a_write_through_a_loaded_pointer_outlives_argument_promotion() {
    let source = "
        define internal void @set(ptr %holder, i32 %value) noinline {
          %target = load ptr, ptr %holder
          store i32 %value, ptr %target
          ret void
        }
        define void @main(ptr %holder, i32 %value) {
          call void @set(ptr %holder, i32 %value)
          ret void
        }";
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("in.ll"), source).unwrap();
    let mut annotate = Command::new(env!("CARGO_BIN_EXE_attrium"));
    let annotated = filter(annotate.args(["annotate", "in.ll", "-o", "-"]).current_dir(&directory), b"");
    let text = opt("cgscc(argpromotion,function-attrs),function(instcombine),globaldce", &annotated);
    assert!(text.contains("%holder.0.val") && text.contains("store i32 %value"), "{text}");
}
