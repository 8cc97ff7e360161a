//! What both directions know of OpenCL C: its symbols, its built-in functions and its opaque types.

pub mod builtins;
pub mod mangling;
pub mod opaque;

use rspirv::spirv::StorageClass;

/// The address spaces of the SPIR targets.
const SPACES: [(u32, StorageClass); 11] = [
    (0, StorageClass::Function),
    (1, StorageClass::CrossWorkgroup),
    (2, StorageClass::UniformConstant),
    (3, StorageClass::Workgroup),
    (4, StorageClass::Generic),
    (5, StorageClass::DeviceOnlyINTEL),
    (6, StorageClass::HostOnlyINTEL),
    (7, StorageClass::Input),
    (8, StorageClass::Output),
    (9, StorageClass::CodeSectionINTEL),
    (10, StorageClass::Private),
];

/// The storage class of an address space.
pub fn storage_class(space: u32) -> Option<StorageClass> {
    SPACES.iter().find(|entry| entry.0 == space).map(|entry| entry.1)
}

/// The address space of a storage class.
pub fn address_space(class: StorageClass) -> Option<u32> {
    SPACES.iter().find(|entry| entry.1 == class).map(|entry| entry.0)
}
