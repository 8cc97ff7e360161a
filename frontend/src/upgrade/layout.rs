//! What each target has added to its data layout. Modules with different layouts do not link cleanly.

use attrium_ir::{DataLayout, Module};

pub(super) fn upgrade(module: &mut Module) {
    let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
    let text = upgraded(module.layout.text(), &triple);
    if text != module.layout.text()
        && let Ok(layout) = DataLayout::parse(&text)
    {
        module.layout = layout;
    }
    if module.layout.text().is_empty() {
        module.layout = DataLayout::assumed_for(triple.as_bytes());
    }
}

struct Parts<'a>(Vec<&'a str>);

impl<'a> Parts<'a> {
    fn has(&self, start: &str) -> bool {
        self.0.iter().any(|part| part.starts_with(start))
    }

    /// Appends `part` unless one starts as it does, for `key` bytes.
    fn default_to(&mut self, part: &'a str, key: usize) {
        if !self.has(&part[..key]) {
            self.0.push(part);
        }
    }

    fn replace(&mut self, old: &str, new: &'a str) {
        self.0.iter_mut().filter(|part| **part == old).for_each(|part| *part = new);
    }

    /// The address spaces of Microsoft's `__ptr32` and `__ptr64`.
    fn add_mixed_pointers(&mut self) {
        let at = if self.0.get(2) == Some(&"p:32:32") && self.0.len() > 3 { 3 } else { 2 };
        if matches!(self.0[..], ["e" | "E", mangling, _, ..] if mangling.starts_with("m:"))
            && !self.has("p270:")
        {
            self.0.insert(at, "p270:32:32-p271:32:32-p272:64:64");
        }
    }
}

fn upgraded(layout: &str, triple: &str) -> String {
    let arch = triple.split('-').next().unwrap_or_default();
    let is = |starts: &[&str]| starts.iter().any(|start| arch.starts_with(start));
    let mut parts = Parts(layout.split_terminator('-').collect());
    let is_x86_32 = matches!(arch.as_bytes(), [b'i', b'3'..=b'9', b'8', b'6']);
    if arch == "spir" || is(&["spir64", "spirv32", "spirv64"]) {
        parts.default_to("G1", 1);
    } else if is(&["riscv64", "loongarch64"]) {
        parts.replace("n64", "n32:64");
    } else if is(&["amdgcn", "amdgpu", "r600"]) {
        parts.default_to("G1", 1);
        if arch != "r600" {
            parts.default_to("ni:7:8:9", 2);
            parts.replace("ni:7", "ni:7:8:9");
            parts.replace("ni:7:8", "ni:7:8:9");
            parts.default_to("p7:160:256:256:32", 2);
            parts.default_to("p8:128:128:128:48", 2);
            parts.replace("p8:128:128", "p8:128:128:128:48");
            parts.default_to("p9:192:256:256:32", 2);
        }
        if !parts.has("m:e") {
            parts.0.insert(0, "m:e");
        }
    } else if is(&["aarch64", "arm64"]) && !layout.is_empty() {
        parts.default_to("Fn32", 4);
        parts.add_mixed_pointers();
    } else if is(&["sparc", "powerpc64", "ppc64", "wasm"]) || (is(&["mips64"]) && !parts.has("m:m")) {
        if let Some(at) = parts.0.iter().position(|&part| part == "i64:64").filter(|_| !parts.has("i128:128"))
        {
            parts.0.insert(at + 1, "i128:128");
        }
    } else if is_x86_32 || is(&["x86_64", "amd64"]) {
        parts.add_mixed_pointers();
        let is_early = |part: &&str| part.starts_with(['m', 'p', 'i']);
        if let ["e", rest @ ..] = &parts.0[..] {
            let early = rest.iter().take_while(|part| is_early(part)).count();
            if !rest[early..].iter().any(is_early) && !parts.has("i128:128") && !triple.contains("elfiamcu") {
                parts.0.insert(early + 1, "i128:128");
            }
        }
        if is_x86_32 && (triple.contains("msvc") || triple.ends_with("windows") || triple.ends_with("win32"))
        {
            parts.replace("f80:32", "f80:128");
        }
    }
    parts.0.join("-")
}
