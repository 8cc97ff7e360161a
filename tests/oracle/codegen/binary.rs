//! Intel's decoder takes a zebin, and finds in it what the kernels need.

use std::fs;
use std::process::Command;

use super::compiled::{attempt, clang};
use crate::support::{run, tempdir};

const SOURCE: &str = r#"global int table[2] = {1, 2};
    global int *global second = &table[1];
    __attribute__((reqd_work_group_size(32, 2, 1), intel_reqd_sub_group_size(32)))
    kernel void all(global int *out, local int *shared, int unused, constant int *in, float4 v) {
        int many[500];
        for (int i = 0; i < in[0]; i++) many[in[i]] = i;
        shared[get_local_id(1)] = many[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = shared[0] + *second;
        printf("%f", v.y);
    }
    kernel void empty(void) {}"#;

#[test]
fn ocloc_validates_and_disassembles_a_zebin() {
    let (directory, (ended, binary)) = (tempdir().unwrap(), attempt(&clang(SOURCE, ""), "k.zebin", ""));
    assert!(ended.status.success(), "{ended:?}");
    fs::write(directory.path().join("k.zebin"), binary).unwrap();
    let tool = |command: &str| {
        let mut words = command.split(' ');
        run(Command::new(words.next().unwrap()).args(words).current_dir(&directory))
    };
    let verdict = tool("ocloc validate -file k.zebin");
    for piece in [
        "is VALID",
        "variables section of size :  19",
        "2 kernels",
        "Cross-thread data size 96",
        "Per-thread data size 128",
    ] {
        assert!(verdict.contains(piece), "{piece}: {verdict}");
    }
    assert!(!verdict.contains("Unknown") && !verdict.contains("Unhandled"), "{verdict}");

    // ocloc looks for the disassembler under a name that only a package for developers would add.
    let library = tool("cc -print-file-name=libiga64.so.1");
    std::os::unix::fs::symlink(library.trim(), directory.path().join("libiga64.so")).unwrap();
    fs::create_dir(directory.path().join("parts")).unwrap();
    tool("env LD_LIBRARY_PATH=. ocloc disasm -file k.zebin -device pvc -dump parts");
    let part = |name: &str| fs::read_to_string(directory.path().join("parts").join(name)).unwrap();
    let (code, description) = (part(".text.all.asm"), part(".ze_info"));
    // The prologue finds a thread's own inputs after those that all share.
    assert!(code.contains("0x60:uw") && code.contains("EOT"), "{code}");
    for piece in [
        "barrier_count: 1",
        "simd_size: 32",
        "[ 32, 2, 1 ]",
        "printf_buffer",
        // OpenCL 2.0 lets the last group be smaller, and its ids must not be computed from its own size.
        "enqueued_local_size",
        "arg_index: 2",
        "size: 2000",
        "data_load: 128",
    ] {
        assert!(description.contains(piece), "{piece}: {description}");
    }
    let relocations = tool("llvm-readelf-22 -r k.zebin");
    let count = |symbol| relocations.matches(symbol).count();
    assert_eq!(
        ["attrium.globals", "attrium.strings", "attrium.address"].map(count),
        [2, 2, 1],
        "{relocations}"
    );
}

#[test]
fn a_missing_or_failing_finalizer_leaves_no_file() {
    let ir = clang("kernel void k(void) {}", "");
    for (finalizer, why) in
        [("./absent", "cannot run Intel's finalizer"), ("false", "fails on the kernel `k`")]
    {
        let (ended, written) = attempt(&ir, "k.zebin", &format!("--finalizer {finalizer}"));
        assert!(
            !ended.status.success()
                && written.is_empty()
                && String::from_utf8_lossy(&ended.stderr).contains(why),
            "{ended:?}"
        );
    }
}
