//! Where functions and instructions are in the source, by the debug info.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use attrium_frontend::text::Speller;
use attrium_ir::metadata::{Field, Node, NodeKind};
use attrium_ir::{GlobalId, InstId, MdId, MdKind, Module};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::Name;

/// The most scopes or inlined calls that are followed. Debug info is not verified, and may have cycles.
const MAX_DEPTH: usize = 1024;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize, JsonSchema)]
pub struct Place {
    /// The file, relative to the current directory if it is inside it.
    pub file: String,
    /// The line, from 1; or 0 if it is not known.
    pub line: u32,
    /// The column, from 1; or 0 if it is not known.
    pub column: u32,
}

impl Place {
    /// A line of a file that is named from the current directory.
    pub fn at_line(file: &Path, line: u32) -> Self {
        let directory = std::env::current_dir().unwrap_or_default();
        Self { file: shown(&directory.join(file), &directory), line, column: 0 }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rust's standard library is said to lie under the hash of its commit.
        let in_library = self.file.strip_prefix("/rustc/").and_then(|rest| rest.split_once('/'));
        f.write_str(in_library.map_or(&self.file, |(_hash, path)| path))?;
        [self.line, self.column]
            .iter()
            .take_while(|&&number| number > 0)
            .try_for_each(|number| write!(f, ":{number}"))
    }
}

/// Reads the debug info of a module.
#[derive(Clone)]
pub struct Places<'m> {
    module: &'m Module,
    directory: PathBuf,
}

/// A path with no `.` or `..` inside it.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => _ = tidy.pop(),
            _ => tidy.push(part),
        }
    }
    tidy
}

/// A path as [`Place::file`] has it.
fn shown(path: &Path, current_directory: &Path) -> String {
    let path = tidy(path);
    // Bazel has its compilers call their directory so.
    path.strip_prefix(current_directory)
        .or(path.strip_prefix("/proc/self/cwd"))
        .unwrap_or(&path)
        .to_string_lossy()
        .into_owned()
}

impl<'m> Places<'m> {
    /// The places of `module`, as seen from the current directory.
    pub fn new(module: &'m Module) -> Self {
        Self { module, directory: std::env::current_dir().unwrap_or_default() }
    }

    fn text(&self, node: Node<'_>, field: Field) -> String {
        String::from_utf8_lossy(self.module.pools.bytes(node.string(field))).into_owned()
    }

    fn place(&self, scope: Node<'_>, lines: Node<'_>) -> Option<Place> {
        let file = self.module.metadata.node_of_kind(scope.reference(Field::File), NodeKind::File)?;
        let path = Path::new(&self.text(file, Field::Directory)).join(self.text(file, Field::Filename));
        Some(Place {
            file: shown(&path, &self.directory),
            line: lines.number(Field::Line) as u32,
            column: lines.number(Field::Column) as u32,
        })
    }

    /// Where a function is defined.
    pub fn of_function(&self, function: GlobalId) -> Option<Place> {
        self.of_subprogram(self.subprogram_of(function)?)
    }

    /// Where the function of a `DISubprogram` is defined.
    pub fn of_subprogram(&self, subprogram: MdId) -> Option<Place> {
        let subprogram = self.module.metadata.node(subprogram);
        self.place(subprogram, subprogram)
    }

    fn namespaces(&self, node: Node<'_>) -> Option<String> {
        let metadata = &self.module.metadata;
        let outer =
            |inner: &Node<'_>| metadata.node_of_kind(inner.reference(Field::Scope), NodeKind::Namespace);
        let namespaces = std::iter::successors(outer(&node), outer).take(MAX_DEPTH);
        namespaces.map(|each| self.text(each, Field::Name)).reduce(|inner, outer| format!("{outer}::{inner}"))
    }

    /// The symbol of a `DISubprogram`, its own name, and the namespaces around it. Each may be empty.
    pub fn naming(&self, subprogram: MdId) -> [String; 3] {
        let node = self.module.metadata.node(subprogram);
        [
            self.text(node, Field::LinkageName),
            self.text(node, Field::Name),
            self.namespaces(node).unwrap_or_default(),
        ]
    }

    /// The names of a function or an alias. A variable gets none.
    pub fn name_of(&self, id: GlobalId, speller: &Speller<'_>) -> Name {
        match self.module.name(id) {
            _ if self.module[id].variable().is_some() => Name::default(),
            [] => Name::of(speller.constant(id).split_off(1)),
            _ => self.described(Name::of(self.module.display_name(id).into()), self.subprogram_of(id)),
        }
    }

    /// The `DISubprogram` of a function.
    pub fn subprogram_of(&self, function: GlobalId) -> Option<MdId> {
        let mut attachments = self.module[function].attachments.iter();
        attachments.find(|attachment| attachment.kind == MdKind::DBG).map(|attachment| attachment.node)
    }

    /// A name, with what its subprogram adds.
    fn described(&self, name: Name, subprogram: Option<MdId>) -> Name {
        let metadata = &self.module.metadata;
        let Some(node) = subprogram.map(|id| metadata.node(id)) else { return name };
        name.described(&self.text(node, Field::Name), || self.namespaces(node))
    }

    /// Whether an instruction has no line, as when an optimiser has merged it from several.
    pub fn is_untraced(&self, function: GlobalId, inst: InstId) -> bool {
        self.locations(function, inst).next().is_none_or(|location| location.number(Field::Line) == 0)
    }

    /// The `DILocation`s of an instruction: its own, then those of the calls that it was inlined by.
    pub fn locations(&self, function: GlobalId, inst: InstId) -> impl Iterator<Item = Node<'m>> + use<'m> {
        let location = |reference| self.module.metadata.node_of_kind(reference, NodeKind::Location);
        let (own, metadata) = (
            self.module[function].body().and_then(|body| location(body.location(inst))),
            &self.module.metadata,
        );
        let outer = move |inner: &Node<'m>| {
            metadata.node_of_kind(inner.reference(Field::InlinedAt), NodeKind::Location)
        };
        std::iter::successors(own, outer).take(MAX_DEPTH)
    }

    /// The functions that an instruction was inlined from, the innermost first.
    pub fn inlined_from(&self, function: GlobalId, inst: InstId) -> impl Iterator<Item = MdId> {
        let inlined =
            self.locations(function, inst).filter(|location| location.node(Field::InlinedAt).is_some());
        inlined.filter_map(|location| self.subprogram(location))
    }

    /// The place that a `DILocation` names.
    pub fn of_location(&self, location: Node<'_>) -> Option<Place> {
        self.place(self.module.metadata.node(location.node(Field::Scope)?), location)
    }

    /// Where an instruction is in its own function: at the outermost call, if it was inlined.
    pub fn of_instruction(&self, function: GlobalId, inst: InstId) -> Option<Place> {
        self.of_location(self.locations(function, inst).last()?)
    }

    /// The `DISubprogram` that a `DILocation` lies in.
    pub fn subprogram(&self, location: Node<'_>) -> Option<MdId> {
        let metadata = &self.module.metadata;
        let scopes = std::iter::successors(location.node(Field::Scope), |&scope| {
            metadata.node(scope).node(Field::Scope)
        });
        scopes.take(MAX_DEPTH).find(|&scope| metadata.node(scope).kind() == NodeKind::Subprogram)
    }

    /// The names that a `DISubprogram` gives.
    pub fn name_of_subprogram(&self, subprogram: MdId) -> Name {
        let node = self.module.metadata.node(subprogram);
        let name = match node.string(Field::LinkageName).is_empty() {
            true => Name::of_last_part(self.text(node, Field::Name)),
            false => Name::of(self.text(node, Field::LinkageName)),
        };
        self.described(name, Some(subprogram))
    }

    /// The functions of which the module has inlined copies.
    pub fn inlined_names(&self) -> Vec<(MdId, Name)> {
        let ids: Vec<MdId> = self.module.metadata.ids().collect();
        let nodes = ids.into_par_iter().map(|id| self.module.metadata.node(id));
        let inlined =
            nodes.filter(|node| node.kind() == NodeKind::Location && node.node(Field::InlinedAt).is_some());
        let mut subprograms: Vec<MdId> = inlined.filter_map(|location| self.subprogram(location)).collect();
        subprograms.par_sort_unstable();
        subprograms.dedup();
        subprograms.into_par_iter().map(|id| (id, self.name_of_subprogram(id))).collect()
    }
}
