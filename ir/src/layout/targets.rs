//! The sizes and alignments of common targets, for a module that names one but states no data layout.

use super::DataLayout;

const X86_SEGMENTS: &str = "p270:32:32-p271:32:32";
const OPENCL_VECTORS: &str = "v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";
const AMDGPU_POINTERS: &str = "p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-\
                               p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32";

/// The whole layout of a GPU whose globals lie in address space 1, exactly as LLVM spells it.
fn gpu_layout(architecture: &str) -> Option<Vec<&'static str>> {
    let is = |start| architecture.starts_with(start);
    Some(match architecture {
        _ if is("amdgcn") || is("amdgpu") => {
            vec!["e-m:e", AMDGPU_POINTERS, "i64:64", OPENCL_VECTORS, "v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"]
        }
        "r600" => vec!["e-m:e-p:32:32-i64:64", OPENCL_VECTORS, "v2048:2048-n32:64-S32-A5-G1"],
        _ if architecture == "spir" || is("spir64") || is("spirv64") => {
            vec!["e-i64:64", OPENCL_VECTORS, "n8:16:32:64-G1"]
        }
        _ if is("spirv32") => vec!["e-p:32:32-i64:64", OPENCL_VECTORS, "n8:16:32:64-G1"],
        _ => return None,
    })
}

fn specifications(triple: &str) -> Option<Vec<&'static str>> {
    let architecture = triple.split('-').next()?;
    let has = |word| triple.contains(word);
    Some(match architecture {
        "x86_64" | "amd64" if has("x32") => vec!["p:32:32-i64:64-i128:128-f80:128", X86_SEGMENTS],
        "x86_64" | "amd64" => vec!["i64:64-i128:128-f80:128", X86_SEGMENTS],
        "i386" | "i486" | "i586" | "i686" if has("msvc") => vec!["p:32:32-i64:64-i128:128-f80:128-a:0:32"],
        "i386" | "i486" | "i586" | "i686" if has("linux") => vec!["p:32:32-i128:128-f64:32:64-f80:32"],
        "aarch64" | "arm64" if has("linux") => vec!["i8:8:32-i16:16:32-i64:64-i128:128"],
        "aarch64" | "arm64" | "riscv64" | "wasm64" => vec!["i64:64-i128:128"],
        "powerpc64le" => vec!["i64:64-i128:128-v256:256-v512:512"],
        "riscv32" => vec!["p:32:32-i64:64"],
        "wasm32" => vec!["p:32:32-i64:64-i128:128"],
        "nvptx64" => vec!["p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32"],
        "nvptx" => vec!["p:32:32-i64:64-i128:128-i256:256-v16:16-v32:32"],
        "spirv" => vec!["i64:64", OPENCL_VECTORS],
        _ if (architecture.starts_with("armv") || architecture.starts_with("thumbv")) && has("eabi") => {
            vec!["p:32:32-i64:64-v128:64:128-a:0:32"]
        }
        _ => return gpu_layout(architecture),
    })
}

impl DataLayout {
    /// The sizes and alignments that LLVM's tools assume for a target, or the default ones if it is not
    /// known here. Its [`text`](Self::text) is empty, since the module did not state it.
    pub fn assumed_for(triple: &[u8]) -> Self {
        let known = specifications(&String::from_utf8_lossy(triple))
            .and_then(|parts| Self::parse(&parts.join("-")).ok());
        Self { text: String::new(), ..known.unwrap_or_default() }
    }

    /// The layout to write in bitcode for a module of this target.
    ///
    /// For some GPUs LLVM takes a missing layout in bitcode for an old one, and completes it with default sizes.
    pub fn text_for_bitcode(&self, triple: &[u8]) -> String {
        let triple = String::from_utf8_lossy(triple);
        let assumed = triple.split('-').next().and_then(gpu_layout).filter(|_| self.text.is_empty());
        assumed.map_or_else(|| self.text.clone(), |parts| parts.join("-"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Pools, TypeId};

    #[test]
    fn a_target_brings_its_sizes_but_no_text() {
        let pools = Pools::default();
        let describe = |triple: &str| {
            let layout = DataLayout::assumed_for(triple.as_bytes());
            assert_eq!(layout.text(), "");
            (layout.pointer_bits(0), layout.abi_align(&pools, TypeId::I64).bytes())
        };
        assert_eq!(describe("x86_64-unknown-linux-gnu"), (64, 8));
        assert_eq!(describe("i686-unknown-linux-gnu"), (32, 4));
        assert_eq!(describe("amdgcn-amd-amdhsa"), (64, 8));
        assert_eq!(describe(""), (64, 4));
    }
}
