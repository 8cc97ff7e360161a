//! Attributes from a release after LLVM 23, which come with either a spelling or a code, never both.
//!
//! Each goes back unchanged to the form that it came from. In the other form it travels as a string attribute,
//! which LLVM ignores and Attrium turns back:
//!
//! - a spelling as `"attrium.unknown.SPELLING"`, with the number of its type as the value if it has one;
//! - a code as `"attrium.code.CODE"="FORM PAYLOAD..."`, or as `attrium.code.CODE(TYPE)`, since a string cannot
//!   hold a type.

use attrium_ir::AttrKind;
use attrium_ir::attributes::FpClass;

use crate::codes::{attribute, decode_attribute};
use crate::words::ALLOC_KINDS;

pub const SPELLED: &[u8] = b"attrium.unknown.";
const CODED: &str = "attrium.code.";

/// The kind of an attribute, unless its code is unknown or its payload says more than LLVM 23's can.
pub fn known_kind(form: u64, code: u64, payload: &[u64]) -> Option<AttrKind> {
    let (kind, number) = (decode_attribute(code)?, payload.first().copied().unwrap_or(0));
    let is_known = match kind {
        _ if form != attribute::INT => form == attribute::FLAG || !kind.is_flag(),
        AttrKind::Memory => number >> attribute::MEMORY_VERSION_SHIFT <= attribute::LATEST_MEMORY_VERSION,
        AttrKind::Captures | AttrKind::DenormalFPEnv => number <= 0xff,
        AttrKind::NoFPClass => number <= FpClass::all().bits().into(),
        AttrKind::AllocKind => number >> ALLOC_KINDS.len() == 0,
        _ => kind == AttrKind::DeadOnReturn || !kind.is_flag(),
    };
    is_known.then_some(kind)
}

/// How many of `fields` a payload of this form takes, if it holds no type.
pub fn payload_len(form: u64, fields: &[u64]) -> Option<u64> {
    let bounds_len = |bits: u64, at: u64| match bits {
        ..=64 => Some(2),
        _ => fields.get(at as usize).map(|counts| 1 + (counts >> 32) + (counts & u64::from(u32::MAX))),
    };
    match (form, fields) {
        (attribute::FLAG | attribute::NO_TYPE, _) => Some(0),
        (attribute::INT, _) => Some(1),
        (attribute::RANGE, &[bits, ..]) => Some(1 + bounds_len(bits, 1)?),
        (attribute::RANGE_LIST, &[count, bits, ..]) if count < fields.len() as u64 => {
            (0..count).try_fold(2, |len, _| Some(len + bounds_len(bits, len)?))
        }
        _ => None,
    }
}

/// The name that stands for a code in text.
pub fn name_of(code: u64) -> String {
    format!("{CODED}{code}")
}

/// The inverse of [`name_of`].
pub fn code_of(name: &[u8]) -> Option<u64> {
    str::from_utf8(name.strip_prefix(CODED.as_bytes())?).ok()?.parse().ok()
}

/// The text that stands for an attribute with this record.
pub fn text_of(form: u64, code: u64, payload: &[u64]) -> String {
    let payload: String = payload.iter().map(|field| format!(" {field}")).collect();
    format!("\"{}\"=\"{form}{payload}\"", name_of(code))
}

/// The inverse of [`text_of`]: the form, the code and the payload.
pub fn record_of(text: &[u8]) -> Option<Vec<u64>> {
    let (name, value) =
        str::from_utf8(text).ok()?.strip_prefix('"')?.strip_suffix('"')?.split_once("\"=\"")?;
    record(name.as_bytes(), value.as_bytes())
}

/// What [`text_of`] gave, if this string attribute was read from it.
pub fn from_string(key: &[u8], value: &[u8]) -> Option<String> {
    record(key, value).map(|fields| text_of(fields[0], fields[1], &fields[2..]))
}

fn record(key: &[u8], value: &[u8]) -> Option<Vec<u64>> {
    let code = code_of(key)?;
    let numbers = str::from_utf8(value).ok()?.split(' ').map(|number| number.parse().ok());
    let numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
    let (&form, payload) = numbers.split_first()?;
    let is_sound = payload_len(form, payload) == Some(payload.len() as u64);
    (is_sound && known_kind(form, code, payload).is_none()).then(|| [&[form, code], payload].concat())
}
