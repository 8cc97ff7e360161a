//! Images, samplers, events and the other opaque types, in their three spellings.
//!
//! IR has `target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)`, a symbol has `ocl_image2d_ro`, and SPIR-V has
//! `OpTypeImage`.

use attrium_ir::{Pools, Type, TypeId};
use rspirv::spirv::{AccessQualifier, Dim, Op};

/// The opaque types with no operands: the name after `spirv.`, the name in a symbol, and the instruction.
pub const SIMPLE: [(&str, &str, Op); 6] = [
    ("Sampler", "ocl_sampler", Op::TypeSampler),
    ("Event", "ocl_event", Op::TypeEvent),
    ("DeviceEvent", "ocl_clkevent", Op::TypeDeviceEvent),
    ("Queue", "ocl_queue", Op::TypeQueue),
    ("ReserveId", "ocl_reserveid", Op::TypeReserveId),
    ("PipeStorage", "__spirv_PipeStorage", Op::TypePipeStorage),
];

const ACCESS_SUFFIXES: [&str; 3] = ["_ro", "_wo", "_rw"];

/// An image type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    pub dim: Dim,
    pub depth: bool,
    pub arrayed: bool,
    pub multisampled: bool,
    pub access: AccessQualifier,
}

impl Image {
    /// The image called `name`, such as `image2d_array_ro`. With no access in its name it is read-only.
    pub fn from_name(name: &str) -> Option<Self> {
        let mut parts = name.split('_');
        let dim = match parts.next()? {
            "image1d" => Dim::Dim1D,
            "image2d" => Dim::Dim2D,
            "image3d" => Dim::Dim3D,
            _ => return None,
        };
        let access = AccessQualifier::ReadOnly;
        let mut image = Self { dim, depth: false, arrayed: false, multisampled: false, access };
        for part in parts {
            match part {
                "buffer" => image.dim = Dim::DimBuffer,
                "array" => image.arrayed = true,
                "msaa" => image.multisampled = true,
                "depth" => image.depth = true,
                "wo" => image.access = AccessQualifier::WriteOnly,
                "rw" => image.access = AccessQualifier::ReadWrite,
                "ro" | "t" => {}
                _ => return None,
            }
        }
        Some(image)
    }

    /// Its name with no access, such as `image2d_array`: `_t` completes it in source.
    pub fn base_name(self) -> String {
        let dim = match self.dim {
            Dim::Dim1D => "image1d",
            Dim::DimBuffer => "image1d_buffer",
            Dim::Dim3D => "image3d",
            _ => "image2d",
        };
        let parts =
            [(true, dim), (self.arrayed, "_array"), (self.multisampled, "_msaa"), (self.depth, "_depth")];
        parts.into_iter().filter(|part| part.0).map(|part| part.1).collect()
    }

    /// Its name in a symbol, such as `ocl_image2d_array_ro`.
    pub fn mangled_name(self) -> String {
        format!("ocl_{}{}", self.base_name(), ACCESS_SUFFIXES[self.access as usize])
    }

    /// The image with these operands of `OpTypeImage`, which start after the sampled type.
    pub fn from_operands(operands: &[u32]) -> Option<Self> {
        let &[dim, depth, arrayed, multisampled, ..] = operands else { return None };
        Some(Self {
            dim: Dim::from_u32(dim)?,
            depth: depth == 1,
            arrayed: arrayed == 1,
            multisampled: multisampled == 1,
            access: AccessQualifier::from_u32(operands.get(6).copied().unwrap_or(0))?,
        })
    }

    /// The inverse of [`Self::from_operands`].
    pub fn operands(self) -> [u32; 7] {
        let [depth, arrayed, multisampled] = [self.depth, self.arrayed, self.multisampled].map(u32::from);
        [self.dim as u32, depth, arrayed, multisampled, 0, 0, self.access as u32]
    }

    /// How many sizes it has, without the length of an array.
    pub fn dimensions(self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }
}

/// The type `target("spirv.NAME", types..., ints...)`.
pub fn target_type(pools: &Pools, name: &str, types: &[TypeId], ints: &[u32]) -> TypeId {
    let name = pools.intern_symbol(format!("spirv.{name}"));
    pools.intern_type(Type::Target { name, types: types.into(), ints: ints.into() })
}

/// The inverse of [`target_type`].
pub fn target_parts(pools: &Pools, ty: TypeId) -> Option<(&str, &[TypeId], &[u32])> {
    let Type::Target { name, types, ints } = pools.ty(ty) else { return None };
    Some((std::str::from_utf8(pools.bytes(*name)).ok()?.strip_prefix("spirv.")?, types, ints))
}

/// The type that a symbol calls `name`: `ocl_sampler`, or `__spirv_Image__float_1_0_0_0_0_0_0`.
pub fn from_mangled_name(pools: &Pools, name: &str) -> Option<TypeId> {
    let friendly = name.strip_prefix("__spirv_");
    if let Some(entry) = SIMPLE.iter().find(|entry| entry.1 == name || Some(entry.0) == friendly) {
        return Some(target_type(pools, entry.0, &[], &[]));
    }
    let Some(friendly) = friendly else {
        let image = Image::from_name(name.strip_prefix("ocl_")?)?;
        return Some(target_type(pools, "Image", &[TypeId::VOID], &image.operands()));
    };
    let (kind, operands) = friendly.split_once("__")?;
    let mut operands = operands.split('_');
    let sampled = match kind {
        "Pipe" => None,
        "Image" | "SampledImage" => Some(match operands.next()? {
            "void" => TypeId::VOID,
            "float" => TypeId::FLOAT,
            "half" => pools.intern_type(Type::Float(attrium_ir::FloatKind::Half)),
            "int" | "uint" => TypeId::I32,
            "long" | "ulong" => TypeId::I64,
            _ => return None,
        }),
        _ => return None,
    };
    let ints: Vec<u32> = operands.map(|operand| operand.parse().ok()).collect::<Option<_>>()?;
    Some(target_type(pools, kind, sampled.as_slice(), &ints))
}
