//! `optimize` beside LLVM: what its LTO leaves undone, what it makes of the result, and what programs then print.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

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
    for rewrite in attrium_rewrite::Rewrite::ALL {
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
    compile.args(["-Os", "-g", "-emit-llvm", "-c"]).arg(repository("bench/corpus/drivers/cxx.cpp"));
    run(compile.arg("-o").arg(&module));
    let closed = optimized(&module, &["--closed-world"]);
    assert!(opt("verify", &closed).contains("DW_CC_nocall"));
    assert_eq!(
        printed_by(&closed, directory.path()),
        printed_by(&fs::read(module).unwrap(), directory.path())
    );
    run(Command::new("llvm-dwarfdump-22")
        .args(["--verify", "--quiet"])
        .arg(directory.path().join("program")));
}
