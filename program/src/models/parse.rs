//! The reader of model files. Users keep such files, so whatever version 1 accepts must stay accepted.

use std::sync::Arc;

use attrium_ir::attributes::{CaptureParts, Captures, FpClass, Location, MemoryEffects, ModRef};
use attrium_ir::{AttrKind, Attribute, TypeId};
use rustc_hash::FxHashMap;

use super::{Activities, Flow, Hazards, Model, ModelError, Note, Position, TypePattern};
use crate::summary::{Fault, Summary};

/// The most tokens that one entry may expand to, which keeps nested `let`s from exploding.
const MAX_TOKENS: usize = 1 << 16;

/// The most names that one entry may stand for, and their greatest depth of parentheses.
const MAX_NAMES: usize = 1 << 16;
const MAX_DEPTH: usize = 32;

/// How the names start of the functions that work on locks.
const LOCKS: [&str; 5] = ["pthread_mutex_", "pthread_rwlock_", "pthread_spin_", "pthread_cond_", "sem_"];

/// The entries of a file, each after the names that it is for.
#[derive(Default)]
pub(super) struct Parsed {
    pub models: Vec<(Vec<String>, Model)>,
    pub notes: Vec<(Vec<String>, Note)>,
    pub summary: Option<Summary>,
}

type Result<T> = std::result::Result<T, ModelError>;

#[derive(Clone, Copy)]
struct Token<'a> {
    /// Empty at the end of an entry.
    text: &'a str,
    line: usize,
    column: usize,
}

fn is_word_char(c: char) -> bool {
    !c.is_whitespace() && !matches!(c, '(' | ')' | ',' | ':' | '|' | '=' | '#')
}

/// Whether a model can spell this name, and means no other by it.
pub fn is_plain_name(name: &[u8]) -> bool {
    let is_plain = |&byte: &u8| byte.is_ascii_graphic() && is_word_char(byte.into()) && byte != b'*';
    name.first().is_some_and(|first| !b"$@".contains(first)) && name != b"let" && name.iter().all(is_plain)
}

/// Whether a model can give a function an attribute of this kind.
pub fn fits_function(kind: AttrKind) -> bool {
    use AttrKind::*;
    matches!(kind, Memory | NoCallback | NoFree | NoRecurse | NoReturn | NoSync | NoUnwind | WillReturn)
}

/// The same for a parameter or a result, whose type the model spells so.
pub fn fits_position(kind: AttrKind, ty: &str, is_param: bool) -> bool {
    use AttrKind::*;
    match kind {
        NoUndef => true,
        Returned => is_param,
        NonNull | Alignment | Dereferenceable | DereferenceableOrNull => ty == "ptr",
        NoAlias => ty == "ptr" && !is_param,
        Captures | ReadNone | ReadOnly | WriteOnly | NoFree => ty == "ptr" && is_param,
        NoFPClass => matches!(ty, "fp" | "float" | "double"),
        Range => matches!(ty, "i8" | "i16" | "i32" | "i64"),
        _ => false,
    }
}

/// The lines, each with its end: LF, CR LF or a lone CR.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let end = rest
            .find(['\r', '\n'])
            .map_or(rest.len(), |at| at + 1 + usize::from(rest[at..].starts_with("\r\n")));
        let line;
        (line, rest) = rest.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}

/// Splits the text into entries. An indented line continues the entry before it.
fn entries(text: &str) -> Vec<Vec<Token<'_>>> {
    let mut entries: Vec<Vec<Token<'_>>> = Vec::new();
    for (index, mut rest) in lines(text.trim_start_matches('\u{feff}')).enumerate() {
        let mut column = 1;
        while let Some(first) = rest.chars().next().filter(|&c| c != '#') {
            let word = rest.find(|c| !is_word_char(c)).unwrap_or(rest.len());
            let text;
            (text, rest) = rest.split_at(word.max(first.len_utf8()));
            let token = Token { text, line: index + 1, column };
            match entries.last_mut() {
                _ if first.is_whitespace() => {}
                Some(entry) if column > 1 => entry.push(token),
                _ => entries.push(vec![token]),
            }
            column += text.chars().count();
        }
    }
    entries
}

pub(super) fn parse(file: &str, text: &str) -> Result<Parsed> {
    // No entry of version 1 is one word alone.
    let before = || lines(text).take_while(|line| line.trim_end() != "summary");
    let (text, summary) = text.split_at(before().map(str::len).sum());
    let mut entries = entries(text).into_iter();
    let mut parser = Parser { file: file.into(), tokens: Vec::new(), at: 0, lets: FxHashMap::default() };
    parser.start(entries.next().unwrap_or_default());
    if !parser.eat("attrium-models") {
        return parser.expected("`attrium-models 1`");
    }
    if !parser.eat("1") && !parser.eat("2") {
        return parser.expected("version 1 or 2, the only ones that this release reads");
    }
    parser.expect("")?;
    let mut parsed = Parsed::default();
    for entry in entries {
        parser.start(entry);
        if parser.eat("let") {
            parser.definition()?;
        } else if parser.peek().starts_with('@') && parser.tokens.iter().any(|token| token.text == "=") {
            parsed.notes.push(parser.note()?);
        } else {
            parsed.models.push(parser.model()?);
        }
    }
    if !summary.is_empty() {
        let rest = &summary[lines(summary).next().map_or(0, str::len)..];
        let located =
            |Fault { line, column, message }| ModelError { file: file.into(), line, column, message };
        parsed.summary = Some(Summary::read(parser.file, rest, lines(text).count() + 1).map_err(located)?);
    }
    Ok(parsed)
}

struct Parser<'a> {
    file: Arc<str>,
    tokens: Vec<Token<'a>>,
    at: usize,
    lets: FxHashMap<&'a str, Vec<Token<'a>>>,
}

impl<'a> Parser<'a> {
    fn start(&mut self, mut tokens: Vec<Token<'a>>) {
        let end = |last: &Token<'_>| (last.line, last.column + last.text.chars().count());
        let (line, column) = tokens.last().map_or((1, 1), end);
        tokens.push(Token { text: "", line, column });
        (self.tokens, self.at) = (tokens, 0);
    }

    fn peek(&self) -> &'a str {
        self.tokens[self.at].text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found && !text.is_empty());
        found
    }

    fn error<T>(&self, at: usize, message: String) -> Result<T> {
        let Token { line, column, .. } = self.tokens[at];
        Err(ModelError { file: self.file.to_string(), line, column, message })
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let found = match self.peek() {
            "" => "the end of the entry".into(),
            text => format!("`{}`", text.escape_debug()),
        };
        self.error(self.at, format!("expected {what}, found {found}"))
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        match text {
            _ if self.eat(text) => Ok(()),
            "" => self.expected("the end of the entry"),
            _ => self.expected(&format!("`{text}`")),
        }
    }

    /// Takes the next token if `meaning` knows it.
    fn word<T>(&mut self, what: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let Some(found) = Some(self.peek()).filter(|text| text.starts_with(is_word_char)).and_then(meaning)
        else {
            return self.expected(what);
        };
        self.at += 1;
        Ok(found)
    }

    /// `(item, item...)`
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect("(")?;
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        self.expect(")")
    }

    /// Replaces each `$name` among the remaining tokens with what `let` gave it.
    fn expand(&mut self) -> Result<()> {
        if self.tokens.len() <= MAX_TOKENS && !self.tokens.iter().any(|token| token.text.starts_with('$')) {
            return Ok(());
        }
        let mut expanded = self.tokens[..self.at].to_vec();
        for (at, token) in self.tokens.iter().enumerate().skip(self.at) {
            match token.text.starts_with('$').then(|| self.lets.get(token.text)).flatten() {
                Some(tokens) => expanded.extend(tokens),
                None if token.text.starts_with('$') => {
                    return self.error(at, format!("no `let` defines `{}`", token.text.escape_debug()));
                }
                None => expanded.push(*token),
            }
            if expanded.len() > MAX_TOKENS {
                return self.error(at, format!("the entry has more than {MAX_TOKENS} tokens"));
            }
        }
        self.tokens = expanded;
        Ok(())
    }

    fn definition(&mut self) -> Result<()> {
        let name = self.word("a name that starts with `$`", |name| name.starts_with('$').then_some(name))?;
        self.expect("=")?;
        self.expand()?;
        self.lets.insert(name, self.tokens[self.at..self.tokens.len() - 1].to_vec());
        Ok(())
    }

    /// Whether a choice between parts of names starts here. A list of parameters has no `|`.
    fn is_at_choice(&self) -> bool {
        let ahead = self.tokens[self.at..].iter().map(|token| token.text);
        self.peek() == "(" && ahead.take_while(|&text| text != ")").any(|text| text == "|")
    }

    /// All that one run of words and choices spells, as `ab(c|d)` does `abc` and `abd`.
    fn spellings(&mut self, depth: usize) -> Result<Vec<String>> {
        let (mut starts, mut follows_word) = (vec![String::new()], false);
        loop {
            let (at, word) = (self.at, self.peek());
            if word.starts_with(is_word_char) && !follows_word {
                self.at += 1;
                starts.iter_mut().for_each(|start| start.push_str(word));
            } else if self.is_at_choice() {
                self.at += 1;
                let ends = self.names(depth + 1)?;
                self.expect(")")?;
                if starts.len() * ends.len() > MAX_NAMES {
                    return self.error(at, format!("the entry has more than {MAX_NAMES} names"));
                }
                let joined = |start| ends.iter().map(move |end| [start, end.as_str()].concat());
                starts = starts.iter().map(String::as_str).flat_map(joined).collect();
            } else {
                return Ok(starts);
            }
            follows_word = word != "(";
        }
    }

    /// `NAME|NAME...`. Inside parentheses, one may be empty.
    fn names(&mut self, depth: usize) -> Result<Vec<String>> {
        if depth > MAX_DEPTH {
            return self.error(self.at, format!("the choices are more than {MAX_DEPTH} deep"));
        }
        let mut names = Vec::new();
        while names.is_empty() || self.eat("|") {
            let at = self.at;
            names.append(&mut self.spellings(depth)?);
            if depth == 0 && self.at == at {
                return self.expected("a function's name");
            } else if names.len() > MAX_NAMES {
                return self.error(at, format!("the entry has more than {MAX_NAMES} names"));
            }
        }
        Ok(names)
    }

    /// `@SET [maybe|except] = NAMES` or `@stack BYTES = NAMES`
    fn note(&mut self) -> Result<(Vec<String>, Note)> {
        const SETS: &str =
            "@stack, @block, @abort, @file, @network, @process, @environment or @signal-unsafe";
        let note = if self.eat("@stack") {
            Note::Stack(self.word("a number of bytes", |word| word.parse::<u32>().ok())?.into())
        } else {
            let set = self.word(SETS, |word| {
                let name = word[1..].replace('-', "_").to_ascii_uppercase();
                Hazards::from_name(&name).filter(|_| word == word.to_lowercase())
            })?;
            match () {
                () if self.eat("maybe") => Note::MaybeIn(set),
                () if self.eat("except") => Note::NotIn(set),
                () => Note::In(set),
            }
        };
        self.expect("=")?;
        self.expand()?;
        let names = self.names(0)?;
        self.expect("").map(|()| (names, note))
    }

    fn model(&mut self) -> Result<(Vec<String>, Model)> {
        let place = (self.file.clone(), self.tokens[0].line);
        self.expand()?;
        let names = self.names(0)?;
        let (mut params, mut variadic) = (Vec::new(), false);
        self.expect("(")?;
        let fits_any_signature = self.eat("*");
        while !self.eat(")") {
            if variadic || fits_any_signature {
                return self.expected("`)`");
            } else if !params.is_empty() && !self.eat(",") {
                return self.expected("a parameter's attribute, `,` or `)`");
            }
            variadic = self.eat("...");
            if !variadic {
                params.push(self.position(true)?);
            }
        }
        let void = Position { ty: TypePattern::Exactly(TypeId::VOID), attributes: Vec::new(), range: None };
        let ret = if !fits_any_signature && self.eat("->") { self.position(false)? } else { void };
        let mut model = Model {
            place,
            is_of_locks: names.iter().all(|name| LOCKS.iter().any(|family| name.starts_with(family))),
            ret,
            params,
            variadic,
            fits_any_signature,
            attributes: Vec::new(),
            flows: Vec::new(),
            activities: Activities::empty(),
            newlib_activities: Activities::empty(),
            standard: false,
            unreserved: false,
            unless: Vec::new(),
            summary: None,
        };
        if !self.eat("") && !self.eat(":") {
            return self.expected("`:` before the function's properties");
        }
        while !self.eat("") {
            self.property(&mut model)?;
        }
        Ok((names, model))
    }

    fn position(&mut self, is_param: bool) -> Result<Position> {
        let ty = self.word("a type", |word| {
            Some(match word {
                "ptr" => TypePattern::Pointer,
                "int" => TypePattern::Integer,
                "size" => TypePattern::Size,
                "fp" => TypePattern::Float,
                "any" => TypePattern::Any,
                "i1" => TypePattern::Exactly(TypeId::I1),
                "i8" => TypePattern::Exactly(TypeId::I8),
                "i16" => TypePattern::Exactly(TypeId::I16),
                "i32" => TypePattern::Exactly(TypeId::I32),
                "i64" => TypePattern::Exactly(TypeId::I64),
                "float" => TypePattern::Exactly(TypeId::FLOAT),
                "double" => TypePattern::Exactly(TypeId::DOUBLE),
                _ => return None,
            })
        })?;
        let (spelled, mut attributes, mut range) = (self.tokens[self.at - 1].text, Vec::new(), None);
        while let Some(kind) = AttrKind::from_keyword(self.peek()) {
            use AttrKind::*;
            if !fits_position(kind, spelled, is_param) {
                return self.error(self.at, format!("`{}` does not apply here", kind.keyword()));
            }
            self.at += 1;
            if kind == Range {
                range = Some(self.range(spelled[1..].parse().unwrap_or(64))?);
                continue;
            }
            attributes.push(match kind {
                Captures => Attribute::Int(kind, self.captures()?.to_int()),
                _ if kind.is_flag() => Attribute::Flag(kind),
                _ => Attribute::Int(kind, self.payload(kind)?),
            });
        }
        Ok(Position { ty, attributes, range })
    }

    fn range(&mut self, bits: u32) -> Result<[i64; 2]> {
        let number =
            |word: &str| word.parse::<i64>().ok().filter(|number| matches!(number >> (bits - 1), 0 | -1));
        self.expect("(")?;
        let first = self.word("a signed number of that type", number)?;
        self.expect(",")?;
        let end =
            self.word("another signed number of that type", |word| number(word).filter(|&end| end != first))?;
        self.expect(")").map(|()| [first, end])
    }

    fn payload(&mut self, kind: AttrKind) -> Result<u64> {
        self.expect("(")?;
        let payload = match kind {
            AttrKind::NoFPClass => {
                let mut classes = FpClass::empty();
                while classes.is_empty() || self.peek() != ")" {
                    classes |= self.word("a class of floating-point values", FpClass::from_keyword)?;
                }
                classes.bits().into()
            }
            AttrKind::Alignment => self.word("a power of two up to 2^32", |word| {
                word.parse().ok().filter(|&bytes| attrium_ir::Align::from_bytes(bytes).is_some())
            })?,
            _ => self.word("a number of bytes", |word| word.parse().ok().filter(|&bytes| bytes > 0))?,
        };
        self.expect(")")?;
        Ok(payload)
    }

    fn captures(&mut self) -> Result<Captures> {
        let (mut other, mut ret) = (CaptureParts::empty(), None);
        self.list(|parser| {
            if parser.eat("ret") {
                parser.expect(":")?;
                ret = Some(CaptureParts::empty());
            }
            *ret.as_mut().unwrap_or(&mut other) |= parser.word("a part of a pointer", |word| match word {
                "none" => Some(CaptureParts::empty()),
                "address_is_null" => Some(CaptureParts::ADDRESS_IS_NULL),
                "address" => Some(CaptureParts::ADDRESS),
                "read_provenance" => Some(CaptureParts::READ_PROVENANCE),
                "provenance" => Some(CaptureParts::PROVENANCE),
                _ => None,
            })?;
            Ok(())
        })?;
        Ok(Captures { other, ret: ret.unwrap_or(other) })
    }

    fn memory(&mut self) -> Result<MemoryEffects> {
        let mut effects = None;
        self.list(|parser| {
            let location = Location::from_keyword(parser.peek()).filter(|&found| found != Location::Other);
            if location.is_some() {
                parser.at += 1;
                parser.expect(":")?;
            } else if effects.is_some() {
                return parser.expected("a kind of memory");
            }
            let access = parser.word("`none`, `read`, `write` or `readwrite`", |word| {
                (0..4).map(ModRef::from_bits_truncate).find(|access| access.keyword() == word)
            })?;
            effects = Some(match location {
                Some(location) => effects.unwrap_or(MemoryEffects::NONE).with(location, access),
                None => MemoryEffects::everywhere(access),
            });
            Ok(())
        })?;
        Ok(effects.unwrap_or(MemoryEffects::ALL))
    }

    fn property(&mut self, model: &mut Model) -> Result<()> {
        use AttrKind::Memory;
        let at = self.at;
        let word = self.word("a property", Some)?;
        match (word, AttrKind::from_keyword(word)) {
            (_, Some(Memory)) => model.attributes.push(Attribute::Int(Memory, self.memory()?.to_int())),
            (_, Some(kind)) if fits_function(kind) => model.attributes.push(Attribute::Flag(kind)),
            ("standard", _) => model.standard = true,
            ("unreserved", _) => model.unreserved = true,
            ("unless", _) => self.list(|parser| {
                model.unless.push(parser.word("a symbol's name", |name| Some(name.to_owned()))?);
                Ok(())
            })?,
            ("does" | "newlib", _) => self.list(|parser| {
                let activities =
                    if word == "does" { &mut model.activities } else { &mut model.newlib_activities };
                *activities |= parser.word("`allocate`, `free`, `lock` or `io`", |word| {
                    Activities::from_name(&word.to_ascii_uppercase()).filter(|_| word == word.to_lowercase())
                })?;
                Ok(())
            })?,
            ("returns" | "reallocates", _) if model.ret.ty != TypePattern::Pointer => {
                return self.error(at, format!("`{word}` needs a result of type `ptr`"));
            }
            ("returns" | "reallocates" | "copies" | "stores" | "inspects" | "calls", _) => {
                self.expect("(")?;
                let flow = self.flow(word, &model.params)?;
                model.flows.push(flow);
                self.expect(")")?;
            }
            _ => return self.error(at, format!("`{}` is no property of a function", word.escape_debug())),
        }
        Ok(())
    }

    /// The position of a parameter, after `separator` if there is one.
    fn parameter(&mut self, separator: Option<&str>, params: &[Position], pointer: bool) -> Result<u32> {
        separator.map_or(Ok(()), |separator| self.expect(separator))?;
        let what = if pointer { "the position of a `ptr` parameter" } else { "the position of a parameter" };
        self.word(what, |word| {
            let position: u32 = word.parse().ok()?;
            (params.get(position as usize)?.ty == TypePattern::Pointer || !pointer).then_some(position)
        })
    }

    fn flow(&mut self, word: &str, params: &[Position]) -> Result<Flow> {
        if word == "returns" && (self.eat("new") || self.eat("zeroed")) {
            return Ok(Flow::ReturnsNew { zeroed: self.tokens[self.at - 1].text == "zeroed" });
        }
        let first = self.parameter(None, params, true)?;
        Ok(match word {
            "returns" => Flow::ReturnsInto(first),
            "reallocates" => Flow::Reallocates(first),
            "inspects" => Flow::Inspects(first),
            "stores" => Flow::Stores { to: first, value: self.parameter(Some(","), params, true)? },
            "copies" => Flow::Copies {
                to: first,
                from: self.parameter(Some(","), params, true)?,
                length: self.parameter(Some(","), params, false)?,
            },
            _ => {
                let mut args = Vec::new();
                while self.eat(",") {
                    args.push(if self.eat("?") { None } else { Some(self.parameter(None, params, false)?) });
                }
                Flow::Calls { callee: first, args: args.into() }
            }
        })
    }
}
