//! The address spaces of each kind of GPU.

use attrium_ir::{EntityRef, Module, TypeId};

/// The address space of global memory, on every target.
pub(super) const GLOBAL: u32 = 1;

/// How one target numbers its address spaces.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// That of a pointer that may lie in any of the others.
    pub generic: u32,
    /// That of each lane's own memory.
    pub private: u32,
    /// That of memory that no kernel writes.
    pub constant: u32,
    /// Whether a kernel's generic pointers, which the host passes, are known to be global.
    pub(super) has_global_arguments: bool,
    /// Whether private memory takes atomic and volatile accesses.
    pub has_private_atomics: bool,
}

impl Target {
    /// The GPU that a module is for, if any.
    pub fn of(module: &Module) -> Option<Self> {
        let triple = module.pools.bytes(module.triple);
        let flat = Self {
            generic: 0,
            private: 5,
            constant: 4,
            has_global_arguments: true,
            has_private_atomics: false,
        };
        match triple.split(|&byte| byte == b'-').next()? {
            b"nvptx" | b"nvptx64" => Some(Self { has_global_arguments: !triple.ends_with(b"nvcl"), ..flat }),
            amd if amd == b"amdgcn" || amd.starts_with(b"amdgpu") => Some(flat),
            b"spir" | b"spir64" | b"spirv32" | b"spirv64" => Some(Self {
                generic: 4,
                private: 0,
                constant: 2,
                has_global_arguments: false,
                has_private_atomics: true,
            }),
            _ => None,
        }
    }

    /// Whether the module has the type of generic pointers. Code for OpenCL 1 has not.
    pub fn has_generic_type(self, module: &Module) -> bool {
        let pools = &module.pools;
        (0..pools.type_count()).any(|index| pools.address_space(TypeId::new(index)) == Some(self.generic))
    }

    /// Whether a generic pointer may be narrowed to `space`. Every target has its workgroup's memory at 3.
    pub(super) fn is_specific(self, space: u32) -> bool {
        [GLOBAL, 3, self.private, self.constant].contains(&space)
    }
}
