//! Types, attributes and calling conventions, none of which needs a module.

use attrium_ir::attributes::{Captures, FpClass, MemoryEffects};
use attrium_ir::{AttrKind, AttrSetId, Attribute, CallingConv, StructBody, Type, TypeId};

use super::Output;
use crate::words::{ALLOC_KINDS, CALLING_CONVENTIONS, DENORMAL_MODES, RISCV_VLS_CONVENTIONS};

impl Output<'_, '_> {
    #[inline]
    pub fn ty(&mut self, ty: TypeId) -> &mut Self {
        match ty {
            TypeId::PTR => self.text("ptr"),
            TypeId::I32 => self.text("i32"),
            TypeId::I64 => self.text("i64"),
            TypeId::LABEL => self.text("label"),
            _ => self.uncommon_type(ty),
        }
    }

    fn uncommon_type(&mut self, ty: TypeId) -> &mut Self {
        let pools = self.pools;
        match pools.ty(ty) {
            Type::Void => self.text("void"),
            Type::Label => self.text("label"),
            Type::Metadata => self.text("metadata"),
            Type::Token => self.text("token"),
            Type::X86Amx => self.text("x86_amx"),
            Type::Int(bits) => self.text("i").number(*bits),
            Type::Byte(bits) => self.text("b").number(*bits),
            Type::Float(kind) => self.text(kind.keyword()),
            Type::Ptr(space) => self.text("ptr").address_space(*space),
            Type::Vector { element, len, scalable } => {
                self.text("<").text_if(*scalable, "vscale x ").number(*len).text(" x ").ty(*element).text(">")
            }
            Type::Array { element, len } => self.text("[").number(*len).text(" x ").ty(*element).text("]"),
            Type::Struct(body) => self.struct_body(body),
            Type::Named(name) if !name.is_empty() => self.text("%").name(pools.bytes(*name)),
            Type::Named(_) => match self.slots.and_then(|slots| slots.survey().type_numbers.get(&ty)) {
                Some(&number) => self.text("%").number(number),
                None => self.text("%<unnamed>"),
            },
            Type::Function(signature) => {
                self.ty(signature.ret).text(" (").types(&signature.params);
                if signature.variadic {
                    self.comma(signature.params.len()).text("...");
                }
                self.text(")")
            }
            Type::Target { name, types, ints } => {
                self.text("target(").string(*name).comma(types.len()).types(types);
                ints.iter().fold(self, |out, &int| out.text(", ").number(int)).text(")")
            }
        }
    }

    fn types(&mut self, types: &[TypeId]) -> &mut Self {
        types.iter().enumerate().fold(self, |out, (index, &ty)| out.comma(index).ty(ty))
    }

    pub fn struct_body(&mut self, body: &StructBody) -> &mut Self {
        let padded = !body.fields.is_empty();
        self.text_if(body.packed, "<").text("{").text_if(padded, " ").types(&body.fields);
        self.text_if(padded, " ").text("}").text_if(body.packed, ">")
    }

    /// ` addrspace(N)`, unless it is zero.
    pub fn address_space(&mut self, space: u32) -> &mut Self {
        if space == 0 { self } else { self.text(" addrspace(").number(space).text(")") }
    }

    /// A space and the calling convention, unless it is the default.
    pub fn calling_convention(&mut self, CallingConv(number): CallingConv) -> &mut Self {
        if number == 0 {
            self
        } else if let Some(name) = CALLING_CONVENTIONS.name(number.into()) {
            self.text(" ").text(name)
        } else if RISCV_VLS_CONVENTIONS.contains(&number) {
            self.text(" riscv_vls_cc(").number(32u32 << (number - RISCV_VLS_CONVENTIONS.start())).text(")")
        } else {
            self.text(" cc").number(number)
        }
    }

    /// Each attribute of a set, after a space.
    #[inline]
    pub fn attributes(&mut self, set: AttrSetId) -> &mut Self {
        if set == AttrSetId::EMPTY {
            return self;
        }
        self.pools
            .attr_set(set)
            .as_slice()
            .iter()
            .fold(self, |out, attribute| out.text(" ").attribute(attribute))
    }

    pub fn attribute(&mut self, attribute: &Attribute) -> &mut Self {
        match *attribute {
            Attribute::Flag(kind) => self.text(kind.keyword()),
            Attribute::Type(kind, ty) => self.text(kind.keyword()).text("(").ty(ty).text(")"),
            Attribute::Int(kind, payload) => self.int_attribute(kind, payload),
            Attribute::Range(lower, upper) => {
                let ty = lower.as_const().map_or(TypeId::VOID, |id| self.pools.constant_type(id));
                self.text("range(")
                    .ty(ty)
                    .text(" ")
                    .integer(lower, true)
                    .text(", ")
                    .integer(upper, true)
                    .text(")")
            }
            Attribute::Initializes(ref spans) => {
                self.text("initializes(");
                for (index, &(lower, upper)) in spans.iter().enumerate() {
                    self.comma(index).text("(").signed(lower).text(", ").signed(upper).text(")");
                }
                self.text(")")
            }
            Attribute::Unknown(text) => self.raw(self.pools.bytes(text)),
            Attribute::UnknownTyped(name, ty) => self.raw(self.pools.bytes(name)).text("(").ty(ty).text(")"),
            Attribute::String(key, value) => self.string(key).optional_string("=", value),
        }
    }

    fn denormal_modes(&mut self, bits: u64) -> &mut Self {
        let [output, input] = [bits & 3, bits >> 2].map(|mode| DENORMAL_MODES[mode as usize]);
        self.text(output).text_if(input != output, "|").text_if(input != output, input)
    }

    fn int_attribute(&mut self, kind: AttrKind, payload: u64) -> &mut Self {
        let (high, low) = (payload >> 32, payload as u32);
        match kind {
            AttrKind::Alignment => self.text("align ").number(payload),
            AttrKind::Memory => self.display(MemoryEffects::from_int(payload)),
            AttrKind::Captures if payload == Captures::NONE.to_int() => self.text("captures(none)"),
            AttrKind::Captures => self.display(Captures::from_int(payload)),
            AttrKind::NoFPClass => self.display(FpClass::from_bits_truncate(payload as u16)),
            AttrKind::DenormalFPEnv => {
                let (default, float) = (payload & 0xf, payload >> 4 & 0xf);
                self.text("denormal_fpenv(");
                if default != 0 || float == 0 {
                    self.denormal_modes(default).text_if(float != default, ", ");
                }
                if float != default {
                    self.text("float: ").denormal_modes(float);
                }
                self.text(")")
            }
            AttrKind::UWTable => self.text("uwtable").text_if(payload == 1, "(sync)"),
            AttrKind::AllocSize if low == u32::MAX => self.text("allocsize(").number(high).text(")"),
            AttrKind::AllocSize | AttrKind::VScaleRange => {
                self.text(kind.keyword()).text("(").number(high).text(",").number(low).text(")")
            }
            AttrKind::AllocKind => {
                let words =
                    (0..).zip(ALLOC_KINDS).filter(|(bit, _)| payload >> bit & 1 != 0).map(|entry| entry.1);
                self.text("allockind(\"").text(&words.collect::<Vec<_>>().join(",")).text("\")")
            }
            _ => self.text(kind.keyword()).text("(").number(payload).text(")"),
        }
    }
}
