//! What the preprocessed source shows and the IR does not: the calls that only the build's own compiler sees, behind
//! `#if __GNUC__ >= 5` or the like, and the annotations that clang drops.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use attrium_ir::{GlobalId, Module};
use attrium_program::source::{Name, Place, Places};

/// Words that a parenthesis may follow without a call.
const KEYWORDS: &str = "if for while switch return sizeof alignof alignas typeof decltype noexcept asm volatile \
    static_assert void char short int long unsigned float double bool const";

/// How far after its name a definition that only the build's compiler sees is taken to go on.
const DEFINITION_LINES: u32 = 50;

/// A file, spelled as in a [`Place`], and a line.
type Line = (String, u32);

/// The text of each line that is outside the system's headers and not blank.
fn lines(output: &[u8], directory: &Path) -> BTreeMap<Line, String> {
    let (mut lines, mut file, mut number) = (BTreeMap::<Line, String>::new(), None, 0);
    for text in String::from_utf8_lossy(output).lines() {
        // A marker is `# LINE "FILE" FLAGS`, where the flag 3 stands for a system header.
        let marker = text.strip_prefix("# ").and_then(|rest| rest.split_once(" \""));
        if let Some((line, (path, flags))) =
            marker.and_then(|(line, rest)| line.parse().ok().zip(rest.rsplit_once('"')))
        {
            (file, number) =
                ((!flags.contains('3')).then(|| Place::at_line(&directory.join(path), 0).file), line);
            continue;
        }
        if let Some(file) = file.as_ref().filter(|_| !text.trim().is_empty() && !text.starts_with('#')) {
            lines.entry((file.clone(), number)).or_default().push_str(text);
        }
        number += 1;
    }
    lines
}

/// The names that a line may call. Those that start with `_` are the implementation's, and always differ.
fn called(text: &str) -> impl Iterator<Item = &str> {
    let code = text.split('"').step_by(2).flat_map(|code| code.split_inclusive('('));
    let before = code.filter_map(|piece| piece.strip_suffix('('));
    let names =
        before.filter_map(|code| code.trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
    names.filter(|name| {
        name.starts_with(char::is_alphabetic) && !KEYWORDS.split(' ').any(|word| word == *name)
    })
}

/// What the source of some files has that their IR may lack.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Unseen {
    /// The names that only the build's own compiler sees called on a line.
    calls: BTreeSet<(Line, String)>,
    /// The lines that only clang keeps.
    clang_only: BTreeSet<Line>,
    /// The text and the place of each `annotate` attribute.
    pub annotations: BTreeSet<(String, Line)>,
}

impl Unseen {
    /// From the output of `-E`: clang's, and that of the build's own compiler if it is another.
    pub fn new(clang: &[u8], own: Option<&[u8]>, directory: &Path) -> Self {
        let (clang, mut unseen) = (lines(clang, directory), Self::default());
        for (line, text) in &clang {
            let rests = text.split("annotate").skip(1).map(|rest| rest.trim_start_matches(['_', ' ']));
            let texts = rests
                .filter_map(|rest| rest.strip_prefix('(')?.trim_start().strip_prefix('"')?.split('"').next());
            unseen.annotations.extend(texts.map(|text| (text.into(), line.clone())));
        }
        let Some(own) = own.map(|own| lines(own, directory)) else { return unseen };
        for (line, text) in &own {
            // Clang puts all of a macro's expansion on its first line.
            let nearest = clang
                .range(..=line)
                .next_back()
                .filter(|entry| entry.0.0 == line.0 && own.contains_key(entry.0));
            let is_new =
                |name: &&str| nearest.is_none_or(|(_, text)| called(text).all(|known| known != *name));
            unseen.calls.extend(called(text).filter(is_new).map(|name| (line.clone(), name.into())));
        }
        unseen.clang_only = clang.into_keys().filter(|line| !own.contains_key(line)).collect();
        unseen
    }

    pub fn and(mut self, other: Self) -> Self {
        self.calls.extend(other.calls);
        self.clang_only.extend(other.clang_only);
        self.annotations.extend(other.annotations);
        self
    }

    fn calls_in(&self, file: &str, first: u32, last: u32) -> impl Iterator<Item = &String> {
        let at = |line| ((file.to_owned(), line), String::new());
        self.calls.range(at(first)..at(last + 1)).map(|call| &call.1)
    }

    /// The functions that call more as the build's own compiler reads them.
    pub fn functions(&self, module: &Module) -> Vec<GlobalId> {
        let places = Places::new(module);
        let differs = |&id: &GlobalId| {
            let Some((start, body)) = places.of_function(id).zip(module[id].body()) else { return false };
            let ends = body.blocks().filter_map(|block| places.of_instruction(id, body.terminator(block)));
            let last =
                ends.filter(|end| end.file == start.file).fold(start.line, |last, end| last.max(end.line));
            let name = Name::of(module.display_name(id).into());
            let own = name.plain().rsplit("::").next().unwrap_or_default();
            let calls_more =
                |file: &str, first, last| self.calls_in(file, first, last).any(|callee| callee != own);
            let mut other_definitions = self.calls.iter().filter(|call| call.1 == own).map(|call| &call.0);
            calls_more(&start.file, start.line, last)
                || self.clang_only.contains(&(start.file, start.line))
                    && other_definitions.any(|(file, line)| calls_more(file, *line, line + DEFINITION_LINES))
        };
        module.definitions().map(|(id, _)| id).filter(|_| !self.calls.is_empty()).filter(differs).collect()
    }
}
