//! The modules of a folder must not import each other in a circle, so that each can be read after those that it uses.
//!
//! A module counts together with its submodules, and a re-exported name belongs to the module that defines it.
//! Unit tests may import anything.

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Token, UseTree};
use walkdir::WalkDir;

type Segments = Vec<String>;

/// The modules of a crate, by their path from its root.
type Crate = BTreeMap<Segments, Module>;

#[derive(Default)]
struct Module {
    children: Vec<String>,
    /// What each `use` brings into scope.
    imports: BTreeMap<String, Segments>,
    /// Every path in the file, those of imports too.
    paths: Vec<Segments>,
}

impl Module {
    fn import(&mut self, mut path: Segments, tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(step) => {
                return self.import([path, vec![step.ident.to_string()]].concat(), &step.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(path.clone(), tree));
            }
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(name) => (&name.ident, &name.rename),
        };
        path.push(last.to_string());
        self.paths.push(path.clone());
        // In `use log::log`, the first `log` is a crate and not this import.
        if *name != path[0] {
            self.imports.insert(name.to_string(), path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let is_test = |attribute: &syn::Attribute| {
            attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test")
        };
        if item.content.is_none()
            && !item.attrs.iter().any(|each| is_test(each) || each.path().is_ident("path"))
        {
            self.children.push(item.ident.to_string());
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }
}

fn load(modules: &mut Crate, path: Segments, file: &Path, folder: &Path) {
    let mut module = Module::default();
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    module.visit_file(&syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())));
    for child in &module.children {
        let folder = folder.join(child);
        let file =
            Some(folder.with_extension("rs")).filter(|file| file.exists()).unwrap_or(folder.join("mod.rs"));
        load(modules, [path.clone(), vec![child.clone()]].concat(), &file, &folder);
    }
    modules.insert(path, module);
}

/// Follows `path` from the module `at`. It continues at the module that the path names, or breaks at the one that
/// defines the item that it names. A path into another crate breaks where it starts.
fn resolve(modules: &Crate, mut at: Segments, path: &[String]) -> ControlFlow<Segments, Segments> {
    for segment in path {
        match (segment.as_str(), &modules[&at]) {
            ("crate", _) => at.clear(),
            ("super", _) => _ = at.pop(),
            ("self", _) => {}
            (_, module) if module.children.contains(segment) => at.push(segment.clone()),
            (_, module) if let Some(import) = module.imports.get(segment) => {
                at = resolve(modules, at, import)?
            }
            _ => return Break(at),
        }
    }
    Continue(at)
}

/// Describes each circle in the crate whose root is `file`, with one path for each of its edges.
fn circles(file: &Path) -> Vec<String> {
    let mut modules = Crate::new();
    load(&mut modules, Vec::new(), file, file.parent().unwrap());
    let mut graph = DiGraphMap::<&[String], &Segments>::new();
    for (from, module) in &modules {
        for path in &module.paths {
            let (Break(to) | Continue(to)) = resolve(&modules, from.clone(), path);
            let (to, _) = modules.get_key_value(&to).unwrap();
            if let Some(fork) = from.iter().zip(to).position(|(from, to)| from != to) {
                graph.add_edge(&from[..=fork], &to[..=fork], path);
            }
        }
    }
    let describe = |circle: Vec<&[String]>| {
        let edges = graph.all_edges().filter(|(from, to, _)| circle.contains(from) && circle.contains(to));
        let lines = edges.map(|(from, to, path)| {
            format!("  {} -> {}: {}\n", from.join("::"), to.join("::"), path.join("::"))
        });
        format!("{}:\n{}", file.display(), lines.collect::<String>())
    };
    tarjan_scc(&graph).into_iter().filter(|circle| circle.len() > 1).map(describe).collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let is_source = |entry: &walkdir::DirEntry| {
        !["target", ".git", "cases"].iter().any(|name| entry.file_name() == *name)
    };
    let files =
        WalkDir::new(env!("CARGO_MANIFEST_DIR")).sort_by_file_name().into_iter().filter_entry(is_source);
    let roots: Vec<_> = files
        .flatten()
        .filter(|file| file.file_name() == "lib.rs" || file.file_name() == "main.rs")
        .collect();
    assert!(roots.len() > 10, "the crates of the workspace were not found");
    let found: String = roots.iter().flat_map(|root| circles(root.path())).collect();
    assert!(found.is_empty(), "move an item to break each of these circles:\n{found}");
}

#[test]
fn a_circle_is_found_through_a_submodule_and_a_reexport() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(directory.path().join(name), text).unwrap();
    fs::create_dir(directory.path().join("b")).unwrap();
    write("lib.rs", "mod a; mod b; pub use a::A;");
    write("a.rs", "pub struct A(super::b::B);");
    write("b.rs", "mod inner; pub struct B;");
    write("b/inner.rs", "#[cfg(test)] mod tests { use crate::A; }");
    assert_eq!(circles(&directory.path().join("lib.rs")), [""; 0]);
    write("b/inner.rs", "use crate::A;");
    let found = circles(&directory.path().join("lib.rs")).concat();
    assert!(found.contains("a -> b: super::b::B") && found.contains("b -> a: crate::A"), "{found}");
}

/// What `attrium-library` exports, `attrium` does too. So whatever the built-in rewrites do, a user's can.
#[test]
fn the_rewrites_use_only_the_public_library() {
    let read = |path: &str| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    let manifest = read("rewrite/Cargo.toml");
    let dependencies = manifest.split("[dependencies]").nth(1).unwrap().split("\n[").next().unwrap();
    let parts: Vec<&str> = dependencies.lines().filter(|line| line.starts_with("attrium")).collect();
    assert!(matches!(parts[..], [only] if only.contains("attrium-library")), "{parts:?}");

    let mut public = Module::default();
    public.visit_file(&syn::parse_file(&read("src/lib.rs")).unwrap());
    let mut modules = Crate::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("rewrite/src");
    load(&mut modules, Vec::new(), &folder.join("lib.rs"), &folder);
    let used = modules.values().flat_map(|module| &module.paths).filter(|path| path[0] == "attrium");
    let hidden: Vec<_> = used.filter(|path| !public.imports.contains_key(&path[1])).collect();
    assert!(hidden.is_empty(), "`attrium` does not export {hidden:?}");
}
