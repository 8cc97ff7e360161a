//! Makes small changes to a module's text, with the words and phrases of `grammar.txt`.
//!
//! Each change keeps to the syntax, so that most mutants get as far as the rules of the verifier.

use fastrand::Rng;

pub struct Mutator {
    classes: Vec<(&'static str, Vec<&'static str>)>,
    pub rng: Rng,
}

type Line = Vec<String>;

/// The tokens of a line, without its comment. A vector or array type is one token, and so is an attribute.
fn tokens(mut rest: &str) -> Line {
    let mut line = Line::new();
    loop {
        rest = rest.trim_start();
        let is_name = |c: char| c.is_ascii_alphanumeric() || "%@!#$._-+:".contains(c);
        let word = rest.find(|c| !is_name(c)).unwrap_or(rest.len());
        let is_sequence = rest.starts_with(['<', '['])
            && rest[1..].split(' ').nth(1) == Some("x")
            && rest[1..].starts_with(|c: char| c.is_ascii_digit() || c == 'v');
        let len = match rest[word..].chars().next() {
            None | Some(';') if word == 0 => return line,
            _ if is_sequence => group(rest),
            _ if rest.starts_with("ptr addrspace(") => 13 + group(&rest[13..]),
            Some('"') => rest[word + 1..].find('"').map_or(rest.len(), |end| word + 2 + end),
            Some('(') if rest.starts_with(char::is_lowercase) => word + group(&rest[word..]),
            Some('{') if rest.starts_with("!{") => 2,
            next => word.max(next.map_or(1, char::len_utf8)),
        };
        line.push(rest[..len].into());
        rest = &rest[len..];
    }
}

/// The length of the brackets that `text` starts with.
fn group(text: &str) -> usize {
    let mut depth = 0;
    let closes = |c: char| {
        depth += i32::from("(<[".contains(c)) - i32::from(")>]".contains(c));
        depth == 0
    };
    text.find(closes).map_or(text.len(), |end| end + 1)
}

fn position(line: &Line, words: &[&str]) -> Option<usize> {
    line.iter().position(|token| words.contains(&&**token))
}

impl Mutator {
    pub fn new(seed: u64) -> Self {
        let mut classes: Vec<(&str, Vec<&str>)> = Vec::new();
        for line in include_str!("grammar.txt").lines() {
            if let Some(members) = line.strip_prefix("  ") {
                classes.last_mut().unwrap().1.extend(members.split(" | "));
            } else if let Some(name) = line.strip_suffix(':') {
                classes.push((name, Vec::new()));
            }
        }
        Self { classes, rng: Rng::with_seed(seed) }
    }

    /// `template`, with a member in the place of each class that it names.
    pub fn expand(&mut self, template: &str) -> String {
        let part = |(at, part): (usize, &str)| match part.strip_suffix('?') {
            _ if at % 2 == 0 => part.to_owned(),
            Some(_) if self.rng.bool() => String::new(),
            name => {
                let class = self.classes.iter().find(|class| class.0 == name.unwrap_or(part)).unwrap();
                let member = self.rng.choice(&class.1).copied().unwrap();
                self.expand(member)
            }
        };
        template.split('`').enumerate().map(part).collect()
    }

    fn class_of(&self, token: &str) -> Option<&'static str> {
        match token.as_bytes() {
            [b'<' | b'[', _, ..] => Some("type"),
            [b'i', b'1'..=b'9', ..] => Some("type"),
            _ if token.parse::<i128>().is_ok() => Some("number"),
            _ => self.classes.iter().find(|class| class.1.contains(&token)).map(|class| class.0),
        }
    }

    /// `source` with `count` changes.
    pub fn mutate(&mut self, source: &str, count: usize) -> String {
        let mut lines: Vec<Line> = source.lines().map(tokens).filter(|line| !line.is_empty()).collect();
        let mut done = 0;
        while done < count && !lines.is_empty() {
            let at = self.rng.usize(..lines.len());
            // These would take most of the draws, and little in them is checked.
            let is_dull = lines[at].iter().any(|token| token.starts_with("!DI") || token == "attributes");
            if !is_dull || self.rng.u8(..20) == 0 {
                done += usize::from(self.change(&mut lines, at).is_some());
            }
        }
        if lines.iter().flatten().any(|token| token.contains("%opaque")) {
            lines.insert(0, tokens("%opaque = type opaque"));
        }
        // Attrium takes a flag twice and a setting anywhere, and LLVM does not.
        lines.iter_mut().for_each(|line| line.dedup_by(|a, b| a == b && self.class_of(a) == Some("flag")));
        lines.sort_by_key(|line| !matches!(&*line[0], "target" | "source_filename"));
        lines.iter().map(|line| line.join(" ").replace("\" = \"", "\"=\"") + "\n").collect()
    }

    fn change(&mut self, lines: &mut Vec<Line>, at: usize) -> Option<()> {
        let len = lines[at].len();
        let (other, place) = (self.rng.usize(..lines.len()), self.rng.usize(..len));
        let token = lines[at][place].clone();
        match self.rng.u8(..24) {
            0..=3 => {
                lines[at][place] = self.class_of(&token).map(|class| self.expand(&format!("`{class}`")))?
            }
            4..=7 => {
                // A type or a convention seldom can change in one place alone.
                let new = self.class_of(&token).map(|class| self.expand(&format!("`{class}`")))?;
                let scope = if self.rng.bool() { at..at + 1 } else { 0..lines.len() };
                lines[scope]
                    .iter_mut()
                    .flatten()
                    .filter(|each| **each == token)
                    .for_each(|each| each.clone_from(&new));
            }
            8..=11 => {
                let sigil = token.chars().next().filter(|sigil| "%@!".contains(*sigil) && token != "!{")?;
                let near = &lines[at.saturating_sub(12)..lines.len().min(at + 12)];
                let is_like = |each: &&String| each.starts_with(sigil) && **each != token && *each != "!{";
                let names: Vec<&String> = near.iter().flatten().filter(is_like).collect();
                lines[at][place] = self.rng.choice(names).filter(|_| place > 0)?.clone();
            }
            12 => {
                self.class_of(&token).filter(|class| !["type", "number", "constant"].contains(class))?;
                lines[at].remove(place);
            }
            13 => drop(lines.remove(at)),
            14 => lines.insert(
                at,
                lines[at].iter().skip(position(&lines[at], &["="]).map_or(0, |at| at + 1)).cloned().collect(),
            ),
            15 => {
                let line = lines.remove(at);
                lines.insert(other.clamp(at.saturating_sub(4), at + 4).min(lines.len()), line);
            }
            16 if !lines.iter().any(|line| position(line, &["triple", "datalayout"]).is_some()) => {
                let setting = ["target triple = \"`triple`\"", "target datalayout = \"`specification`\""];
                lines.insert(0, tokens(&self.expand(setting[other % 2])));
            }
            17 => {
                let convention = self.expand("`convention`");
                for line in
                    lines.iter_mut().filter(|line| !line.iter().any(|each| each.starts_with("@llvm.")))
                {
                    self.set_convention(line, &convention);
                }
            }
            _ => self.insert(&mut lines[at], place)?,
        }
        lines.retain(|line| !line.is_empty());
        Some(())
    }

    /// Where the convention of a function or call stands, or would stand.
    fn convention_place(&self, line: &Line) -> Option<usize> {
        let start = position(line, &["define", "declare", "call", "invoke"])? + 1;
        let precedes = ["linkage", "preemption", "visibility", "storage", "float flag"].map(Some);
        (start..line.len()).find(|&at| !precedes.contains(&self.class_of(&line[at])))
    }

    fn set_convention(&self, line: &mut Line, convention: &str) -> Option<()> {
        let at = self.convention_place(line)?;
        let is_set = self.class_of(&line[at]) == Some("convention") || line[at].ends_with("cc");
        line.splice(at..at + usize::from(is_set), [convention.to_owned()]);
        Some(())
    }

    /// Adds something to a line, at `place` or where it belongs.
    fn insert(&mut self, line: &mut Line, place: usize) -> Option<()> {
        let is_header = matches!(&*line[0], "define" | "declare");
        let is_global = line[0].starts_with('@');
        let is_instruction = !is_header
            && line[0].starts_with(|c: char| c == '%' || c.is_lowercase())
            && !line[0].ends_with(':')
            && position(line, &["target", "type", "attributes", "source_filename"]).is_none();
        let call = position(line, &["call", "invoke", "callbr"]);
        let end = line.iter().rposition(|token| token == ")").filter(|_| is_header || call.is_some());
        let start = end.and_then(|end| line[..end].iter().rposition(|token| token == "("));
        let is_type = self.class_of(&line[place]) == Some("type");
        let (at, template) = match self.rng.u8(..12) {
            0..=3 if is_type && start? < place && Some(place) < end => (place + 1, "`value attribute`"),
            4 if is_type
                && Some(place) < start
                && matches!(line[place + 1].as_bytes()[0], b'@' | b'%' | b'(') =>
            {
                (place, "`value attribute`")
            }
            5 => (
                end? + 1 + usize::from(line.get(end? + 1).is_some_and(|next| next.ends_with("_addr"))),
                "`function attribute`",
            ),
            6 if is_header || is_global => {
                let start = if is_header { 1 } else { 2 };
                let old = ["linkage", "preemption", "visibility", "storage"].map(Some);
                let count =
                    line[start..].iter().take_while(|token| old.contains(&self.class_of(token))).count();
                line.drain(start..start + count);
                (start, "`symbol`")
            }
            6 if end? + 1 == line.len() => (line.len(), "[`bundle`]"),
            7 if line[call?] == "call" && !line[call?.saturating_sub(1)].ends_with("tail") => {
                (call?, "`tail`")
            }
            8 if line.get(1).is_some_and(|token| token == "=") && line[0].starts_with('%') => {
                (3, if call.is_some() || self.rng.bool() { "`float flag`" } else { "`flag`" })
            }
            9 if is_global => (line.len(), ", `global attachment`"),
            9 if line[0] == "define" && line.last()? == "{" => (line.len() - 1, "`global attachment`"),
            10 if is_instruction => (line.len(), ", `attachment`"),
            _ => return None,
        };
        line.insert(at.min(line.len()), self.expand(template));
        Some(())
    }
}
