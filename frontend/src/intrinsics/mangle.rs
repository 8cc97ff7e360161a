//! The suffixes that spell an intrinsic's overloaded types in its name.

use attrium_ir::{FloatKind, Pools, Type, TypeId};

use super::Intrinsic;

const FLOATS: [(FloatKind, &str); 7] = [
    (FloatKind::Half, "f16"),
    (FloatKind::BFloat, "bf16"),
    (FloatKind::Float, "f32"),
    (FloatKind::Double, "f64"),
    (FloatKind::X86Fp80, "f80"),
    (FloatKind::Fp128, "f128"),
    (FloatKind::PpcFp128, "ppcf128"),
];

impl Intrinsic {
    /// The full name of the declaration with these overloaded types. It is `None` if one of them holds
    /// a struct with no name, for which LLVM makes up a number.
    pub fn mangle(self, pools: &Pools, overloads: &[TypeId]) -> Option<Vec<u8>> {
        let (name, complete) = self.mangle_loosely(pools, overloads);
        complete.then_some(name)
    }

    /// The name without such a number, and whether it needs none.
    pub(crate) fn mangle_loosely(self, pools: &Pools, overloads: &[TypeId]) -> (Vec<u8>, bool) {
        let mut mangler =
            Mangler { pools, text: [b"llvm.", self.name().as_bytes()].concat(), complete: true };
        for &ty in overloads {
            mangler.push(".");
            mangler.ty(ty);
        }
        (mangler.text, mangler.complete)
    }
}

/// How `ty` is spelled in an intrinsic's name, such as `v4f32`.
pub fn type_suffix(pools: &Pools, ty: TypeId) -> Vec<u8> {
    let mut mangler = Mangler { pools, text: Vec::new(), complete: true };
    mangler.ty(ty);
    mangler.text
}

struct Mangler<'a> {
    pools: &'a Pools,
    text: Vec<u8>,
    complete: bool,
}

impl Mangler<'_> {
    fn push(&mut self, text: impl AsRef<[u8]>) {
        self.text.extend_from_slice(text.as_ref());
    }

    /// Recurses only as deep as the readers let types nest.
    fn ty(&mut self, ty: TypeId) {
        let pools = self.pools;
        match pools.ty(ty) {
            Type::Void => self.push("isVoid"),
            Type::Metadata => self.push("Metadata"),
            Type::X86Amx => self.push("x86amx"),
            Type::Label => self.push("label"),
            Type::Token => self.push("token"),
            Type::Int(bits) => self.push(format!("i{bits}")),
            Type::Byte(bits) => self.push(format!("b{bits}")),
            Type::Float(kind) => {
                self.push(FLOATS.iter().find(|entry| entry.0 == *kind).map_or("", |entry| entry.1))
            }
            Type::Ptr(space) => self.push(format!("p{space}")),
            Type::Vector { element, len, scalable } => {
                self.push(format!("{}v{len}", if *scalable { "nx" } else { "" }));
                self.ty(*element);
            }
            Type::Array { element, len } => {
                self.push(format!("a{len}"));
                self.ty(*element);
            }
            Type::Struct(body) => {
                self.push("sl_");
                body.fields.iter().for_each(|&field| self.ty(field));
                self.push("s");
            }
            Type::Named(name) => {
                self.complete &= !name.is_empty();
                self.push([b"s_", pools.bytes(*name), b"s"].concat());
            }
            Type::Function(function) => {
                self.push("f_");
                self.ty(function.ret);
                function.params.iter().for_each(|&param| self.ty(param));
                self.push(if function.variadic { "varargf" } else { "f" });
            }
            Type::Target { name, types, ints } => {
                self.push([b"t", pools.bytes(*name)].concat());
                for &parameter in types {
                    self.push("_");
                    self.ty(parameter);
                }
                ints.iter().for_each(|parameter| self.push(format!("_{parameter}")));
                self.push("t");
            }
        }
    }
}

/// The scalar or vector type that a suffix spells.
pub(super) fn parse_suffix(pools: &Pools, suffix: &str) -> Option<TypeId> {
    let unscaled = suffix.strip_prefix("nx").unwrap_or(suffix);
    let Some(rest) = unscaled.strip_prefix('v') else {
        return if suffix == "x86amx" {
            Some(pools.intern_type(Type::X86Amx))
        } else {
            scalar(pools, suffix)
        };
    };
    let (len, element) = rest.split_at(rest.find(char::is_alphabetic)?);
    let len = len.parse().ok().filter(|&len| len > 0)?;
    Some(pools.intern_type(Type::Vector {
        element: scalar(pools, element)?,
        len,
        scalable: unscaled != suffix,
    }))
}

fn scalar(pools: &Pools, suffix: &str) -> Option<TypeId> {
    if let Some(&(kind, _)) = FLOATS.iter().find(|entry| entry.1 == suffix) {
        return Some(pools.intern_type(Type::Float(kind)));
    }
    let (letter, digits) = suffix.split_at_checked(1)?;
    match (letter, digits.parse().ok()?) {
        ("i", bits @ 1..=0x80_0000) => Some(pools.int_type(bits)),
        ("p", space @ ..=0xff_ffff) => Some(pools.ptr_type(space)),
        _ => None,
    }
}
