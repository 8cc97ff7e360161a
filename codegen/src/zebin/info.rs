//! The section `.ze_info`, which tells a driver how to launch each kernel.

use std::fmt::Write;

use super::finalizer::Native;
use crate::kernel::{Argument, Kernel};
use crate::mir::GRF_BYTES;

/// The driver's names for the inputs that are no arguments.
const INPUTS: [(&str, &str); 8] = [
    ("GLOBAL_OFFSET", "global_id_offset"),
    ("LOCAL_SIZE", "local_size"),
    ("ENQUEUED_LOCAL_SIZE", "enqueued_local_size"),
    ("GLOBAL_SIZE", "global_size"),
    ("GROUP_COUNT", "group_count"),
    ("WORK_DIM", "work_dimensions"),
    ("PRIVATE", "private_base_stateless"),
    ("PRINTF", "printf_buffer"),
];

type Entry = Vec<(&'static str, String)>;

fn list(text: &mut String, name: &str, entries: Vec<Entry>) {
    if !entries.is_empty() {
        _ = writeln!(text, "    {name}:");
    }
    for (index, (key, value)) in entries.iter().flat_map(|entry| entry.iter().enumerate()) {
        _ = writeln!(text, "      {} {key}: {value}", if index == 0 { '-' } else { ' ' });
    }
}

fn environment(text: &mut String, kernel: &Kernel, native: &Native, has_local_ids: bool) {
    let has = |start: &str| kernel.text.lines().any(|line| line.trim_start().starts_with(start));
    let when = |holds: bool| holds.then(|| "true".to_owned());
    let entries = [
        ("barrier_count", has("barrier").then(|| "1".into())),
        ("grf_count", Some("128".into())),
        ("has_4gb_buffers", when(true)),
        ("has_dpas", when(has("dpas."))),
        ("has_global_atomics", when(has("lsc_atomic"))),
        (
            "offset_to_skip_per_thread_data_load",
            native.after_local_ids().filter(|_| has_local_ids).map(|at| at.to_string()),
        ),
        ("required_sub_group_size", Some(kernel.lanes.to_string())),
        ("required_work_group_size", kernel.group_size.map(|[x, y, z]| format!("[ {x}, {y}, {z} ]"))),
        ("simd_size", Some(kernel.lanes.to_string())),
        ("slm_size", (kernel.local_bytes > 0).then(|| kernel.local_bytes.to_string())),
    ];
    _ = writeln!(text, "    execution_env:");
    for (key, value) in entries.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        _ = writeln!(text, "      {key}: {value}");
    }
}

fn payload(kernel: &Kernel, local_id_bytes: u32) -> Vec<Entry> {
    let describe = |input: &crate::kernel::Input| {
        let position = input.name.strip_prefix("ARG").and_then(|digits| digits.parse::<usize>().ok());
        let (kind, pointer) = match position.map(|position| kernel.arguments[position]) {
            None => (INPUTS.iter().find(|known| known.0 == input.name)?.1, None),
            Some(Argument::Value(_)) => ("arg_byvalue", None),
            Some(Argument::Global) => ("arg_bypointer", Some(["stateless", "global", "readwrite"])),
            Some(Argument::Constant) => ("arg_bypointer", Some(["stateless", "constant", "readonly"])),
            Some(Argument::Local) => ("arg_bypointer", Some(["slm", "local", "readwrite"])),
        };
        let offset = input.offset - GRF_BYTES - local_id_bytes;
        let mut entry =
            vec![("arg_type", kind.into()), ("offset", offset.to_string()), ("size", input.size.to_string())];
        entry.extend(position.map(|position| ("arg_index", position.to_string())));
        entry.extend(
            ["addrmode", "addrspace", "access_type"]
                .into_iter()
                .zip(pointer.into_iter().flatten().map(String::from)),
        );
        // The largest type of OpenCL C has this alignment.
        entry.extend(pointer.filter(|pointer| pointer[0] == "slm").map(|_| ("slm_alignment", "128".into())));
        Some(entry)
    };
    kernel.inputs.iter().filter_map(describe).collect()
}

pub fn describe(kernels: &[Kernel], natives: &[Native]) -> String {
    let mut text = String::from("---\nversion: '1.15'\nkernels:\n");
    let entry = |pairs: &[(&'static str, &dyn ToString)]| {
        pairs.iter().map(|(key, value)| (*key, value.to_string())).collect()
    };
    for (kernel, native) in kernels.iter().zip(natives) {
        let local_ids = kernel.inputs.iter().filter(|input| input.name.starts_with("LID_"));
        let local_id_bytes = local_ids.map(|input| input.offset).max().unwrap_or(0);
        _ = writeln!(text, "  - name: '{}'", kernel.name);
        environment(&mut text, kernel, native, local_id_bytes > 0);
        list(&mut text, "payload_arguments", payload(kernel, local_id_bytes));
        let local_ids = (local_id_bytes > 0)
            .then(|| entry(&[("arg_type", &"local_id"), ("offset", &0), ("size", &local_id_bytes)]));
        list(&mut text, "per_thread_payload_arguments", local_ids.into_iter().collect());
        let buffers = [
            (kernel.private_bytes > 0).then(|| {
                entry(&[
                    ("type", &"global"),
                    ("usage", &"private_space"),
                    ("size", &kernel.private_bytes),
                    ("is_simt_thread", &true),
                ])
            }),
            (native.spill_bytes > 0).then(|| {
                entry(&[
                    ("type", &"scratch"),
                    ("usage", &"single_space"),
                    ("size", &native.spill_bytes.next_power_of_two().max(1024)),
                ])
            }),
        ];
        list(&mut text, "per_thread_memory_buffers", buffers.into_iter().flatten().collect());
    }
    text + "...\n"
}
