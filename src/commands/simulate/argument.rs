//! A kernel's argument as the command line spells it.

use attrium_simulator::launch::Argument;
use attrium_simulator::number::{Format, from_bytes, signed};

const MAX_BUFFER_BYTES: usize = 1 << 30;
const MAX_LOCAL_BYTES: usize = 1 << 17;

#[derive(Clone, Copy)]
enum Kind {
    Signed,
    Unsigned,
    Float(Format),
}

/// A type of element, with its size in bytes.
#[derive(Clone, Copy)]
struct Element(Kind, usize);

impl Element {
    fn named(name: &str) -> Option<Self> {
        let (kind, bits) = match name {
            "f16" => (Kind::Float(Format::Half), "16"),
            "bf16" => (Kind::Float(Format::BFloat), "16"),
            "f32" => (Kind::Float(Format::Float), "32"),
            "f64" => (Kind::Float(Format::Double), "64"),
            _ if let Some(bits) = name.strip_prefix('i') => (Kind::Signed, bits),
            _ => (Kind::Unsigned, name.strip_prefix('u')?),
        };
        Some(Self(kind, 1 << ["8", "16", "32", "64"].iter().position(|&known| known == bits)?))
    }

    fn encode(self, word: &str) -> Option<Vec<u8>> {
        let Self(kind, size) = self;
        let fits = |value: &i128, least: i128| (least..least + (1 << (8 * size))).contains(value);
        let bits = match (word.strip_prefix("0x"), kind) {
            (Some(digits), _) => i128::from_str_radix(digits, 16).ok().filter(|value| fits(value, 0))?,
            (_, Kind::Signed) => word.parse().ok().filter(|value| fits(value, -1 << (8 * size - 1)))?,
            (_, Kind::Unsigned) => word.parse().ok().filter(|value| fits(value, 0))?,
            (_, Kind::Float(Format::Float)) => word.parse::<f32>().ok()?.to_bits().into(),
            (_, Kind::Float(format)) => format.encode(word.parse().ok()?).into(),
        };
        Some(bits.to_le_bytes()[..size].into())
    }

    fn spell(self, bits: u64) -> String {
        match self.0 {
            Kind::Signed => signed(bits, 8 * self.1 as u32).to_string(),
            Kind::Unsigned => bits.to_string(),
            Kind::Float(Format::Double) => format!("{:?}", f64::from_bits(bits)),
            Kind::Float(format) => format!("{:?}", format.decode(bits) as f32),
        }
    }
}

#[derive(Clone)]
pub struct Given {
    pub argument: Argument,
    element: Element,
}

impl Given {
    /// `local:BYTES`, `TYPE:VALUES`, `TYPE[]:VALUES`, `TYPE[COUNT]` or `TYPE[COUNT]:VALUES`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (head, values) = text.split_once(':').unwrap_or((text, ""));
        if head == "local" {
            let size = values.parse().ok().filter(|&size| size <= MAX_LOCAL_BYTES);
            let size = size.ok_or("local memory takes a number of bytes, up to 131072")?;
            return Ok(Self { argument: Argument::Local(size), element: Element(Kind::Unsigned, 1) });
        }
        let buffer = head.strip_suffix(']').and_then(|head| head.split_once('['));
        let name = buffer.map_or(head, |buffer| buffer.0);
        let element =
            Element::named(name).ok_or("the types are i8 to i64, u8 to u64, f16, bf16, f32 and f64")?;
        let bytes = match values.strip_prefix('@') {
            Some(path) => std::fs::read(path).map_err(|error| format!("cannot read {path}: {error}"))?,
            None => {
                let encode = |word: &str| element.encode(word.trim()).ok_or(format!("`{word}` is no {name}"));
                values.split_terminator(',').map(encode).collect::<Result<Vec<_>, _>>()?.concat()
            }
        };
        let argument = match buffer.map(|buffer| buffer.1) {
            _ if bytes.len() % element.1 != 0 => return Err(format!("the file ends within an {name}")),
            None | Some("") if bytes.is_empty() => return Err("a value is missing".into()),
            None => Argument::Value(bytes),
            Some("") => Argument::Buffer(bytes),
            Some(count) => {
                let size = count.parse().ok().and_then(|count: usize| count.checked_mul(element.1));
                let size = size.filter(|size| (bytes.len()..=MAX_BUFFER_BYTES).contains(size));
                let size = size.ok_or("a buffer must hold its values, and at most 1 GiB")?;
                Argument::Buffer(bytes.into_iter().cycle().chain(std::iter::repeat(0)).take(size).collect())
            }
        };
        Ok(Self { argument, element })
    }

    /// The contents of the buffer, with `?` for an element that has no defined value.
    pub fn spell(&self, contents: &[Option<u8>]) -> String {
        let spell = |bytes: &[Option<u8>]| {
            let bytes: Option<Vec<u8>> = bytes.iter().copied().collect();
            bytes.map_or("?".into(), |bytes| self.element.spell(from_bytes(&bytes)))
        };
        contents.chunks(self.element.1).map(spell).collect::<Vec<_>>().join(" ")
    }
}
