//! The modules of `nimbus-core` and `nb` depend one way: in each folder, no circle of imports joins
//! its files and subfolders. What a folder's own `mod.rs` defines is common to all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path from the crate's root, without `crate`.
type Name = Vec<String>;

#[derive(Default)]
struct Crate {
    modules: BTreeSet<Name>,
    /// What each name that a `use` brings into a module stands for.
    imports: BTreeMap<Name, Name>,
    /// Each module, with a path that it mentions.
    mentions: BTreeSet<(Name, Name)>,
}

impl Crate {
    fn of(files: &[(Name, String)]) -> Self {
        let mut all = Self {
            modules: files.iter().map(|(module, _)| module.clone()).collect(),
            ..Self::default()
        };
        for (module, source) in files {
            all.scan(module, source.parse().unwrap());
        }
        all
    }

    fn scan(&mut self, module: &Name, code: TokenStream) {
        let tokens = Vec::from_iter(code);
        let word = |back: usize, at: usize| at.checked_sub(back).map(|at| tokens[at].to_string());
        for (at, token) in tokens.iter().enumerate() {
            match (token, word(2, at).as_deref(), word(1, at).as_deref()) {
                (TokenTree::Group(_), Some("mod"), Some("tests")) => {}
                (TokenTree::Group(body), Some("mod"), Some(name)) => {
                    let inner = [&module[..], &[name.to_owned()]].concat();
                    self.modules.insert(inner.clone());
                    self.scan(&inner, body.stream());
                }
                // The braces of a `use` were read with its first word.
                (TokenTree::Group(group), _, Some(":"))
                    if group.delimiter() == Delimiter::Brace => {}
                (TokenTree::Group(group), ..) => self.scan(module, group.stream()),
                // `$crate` is expanded in the user's crate, and `pub(in ..)` imports nothing.
                (TokenTree::Ident(_), Some(":"), Some(":")) | (_, _, Some("$" | "in")) => {}
                (TokenTree::Ident(first), _, before) => {
                    let child = [&module[..], &[first.to_string()]].concat();
                    let is_ours = first == "crate" || first == "super" || first == "self";
                    let is_path = tokens[at + 1..].iter().take(2).all(is_colon);
                    if is_path && (is_ours || self.modules.contains(&child)) {
                        self.path(module, module.clone(), &tokens[at..], before == Some("use"));
                    }
                }
                _ => {}
            }
        }
    }

    /// Follows a path, or a tree of them, that continues `name`.
    fn path(&mut self, module: &Name, mut name: Name, tokens: &[TokenTree], imports: bool) {
        let mut rest = tokens;
        loop {
            match rest.first() {
                Some(TokenTree::Ident(step)) if step == "crate" => name.clear(),
                Some(TokenTree::Ident(step)) if step == "super" => drop(name.pop()),
                Some(TokenTree::Ident(step)) if step == "self" => {}
                Some(TokenTree::Ident(step)) => name.push(step.to_string()),
                Some(TokenTree::Group(list)) => {
                    let list = Vec::from_iter(list.stream());
                    let branches = list.split(|token| token.to_string() == ",");
                    for branch in branches.filter(|branch| !branch.is_empty()) {
                        self.path(module, name.clone(), branch, imports);
                    }
                    return;
                }
                _ => break,
            }
            match rest {
                [_, a, b, more @ ..] if is_colon(a) && is_colon(b) => rest = more,
                _ => break,
            }
        }
        let alias = match rest {
            [_, keyword, alias, ..] if keyword.to_string() == "as" => Some(alias.to_string()),
            _ => name.last().cloned(),
        };
        if let Some(alias) = alias.filter(|_| imports) {
            let imported = [&module[..], &[alias]].concat();
            self.imports.insert(imported, name.clone());
        }
        self.mentions.insert((module.clone(), name));
    }

    /// The module that defines what a path names, behind any re-exports.
    fn home(&self, name: &[String]) -> Name {
        let is_module = |length: &usize| self.modules.contains(&name[..*length]);
        let length = (1..=name.len()).take_while(is_module).count();
        match name.get(..=length).and_then(|item| self.imports.get(item)) {
            Some(origin) if *origin != name[..=length] => {
                self.home(&[origin, &name[length + 1..]].concat())
            }
            _ => name[..length].to_vec(),
        }
    }

    /// For each folder that has a circle, the imports that are a part of one.
    fn circles(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut edges: BTreeMap<(Name, Name), String> = BTreeMap::new();
        for (user, name) in &self.mentions {
            let home = self.home(name);
            if let Some(fork) = user.iter().zip(&home).position(|(a, b)| a != b) {
                let siblings = (user[..=fork].to_vec(), home[..=fork].to_vec());
                let example = format!("{} uses {}", user.join("::"), name.join("::"));
                edges.entry(siblings).or_insert(example);
            }
        }
        let mut circles: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for ((from, to), example) in &edges {
            let (mut reached, mut pending) = (BTreeSet::new(), vec![to]);
            while let Some(current) = pending.pop() {
                let next = edges.keys().filter(|edge| edge.0 == *current);
                pending.extend(next.map(|edge| &edge.1).filter(|to| reached.insert(*to)));
            }
            if reached.contains(from) {
                let folder = from[..from.len() - 1].join("::");
                circles.entry(folder).or_default().insert(example.clone());
            }
        }
        circles
    }
}

fn is_colon(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == ':')
}

fn sources(folder: &Path, module: &Name, found: &mut Vec<(Name, String)>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let mut name = module.clone();
        match path.file_stem().unwrap().to_str().unwrap() {
            "mod" | "lib" | "main" => {}
            stem => name.push(stem.to_owned()),
        }
        if path.is_dir() {
            sources(&path, &name, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push((name, fs::read_to_string(path).unwrap()));
        }
    }
}

fn package(name: &str) -> Crate {
    let mut files = Vec::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../{name}/src"));
    sources(&folder, &Name::new(), &mut files);
    Crate::of(&files)
}

#[test]
fn no_folder_has_a_circle_of_imports() {
    for name in ["nimbus-core", "nimbus-cli"] {
        let circles = package(name).circles();
        assert!(circles.is_empty(), "{name}: {circles:#?}");
    }
}

#[test]
fn the_consoles_actions_and_pages_share_its_views_and_not_each_other() {
    let cli = package("nimbus-cli");
    let layer = |module: &[String]| {
        let layers = ["actions", "pages", "view"];
        layers
            .into_iter()
            .find(|layer| module.iter().take(3).eq(["commands", "console", layer]))
    };
    let uses =
        (cli.mentions.iter()).filter_map(|(user, name)| layer(user).zip(layer(&cli.home(name))));
    let uses = BTreeSet::from_iter(uses.filter(|(user, used)| user != used));
    assert_eq!(
        Vec::from_iter(uses),
        [("actions", "view"), ("pages", "view")]
    );
}

#[test]
fn a_contract_knows_nothing_of_what_is_built_on_it() {
    let core = package("nimbus-core");
    let mentions = core.mentions.iter();
    let used: BTreeSet<_> = mentions
        .filter(|(user, _)| user.first().is_some_and(|top| top == "contract"))
        .filter_map(|(_, name)| core.home(name).into_iter().next())
        .collect();
    assert_eq!(Vec::from_iter(used), ["contract", "sync", "text"]);
}

#[test]
fn a_circle_is_found_behind_a_re_export_and_in_an_expression() {
    let with = |last: &str| {
        let files = [
            ("", "pub use outer::Thing as Renamed;"),
            ("outer", "pub use self::{a::Thing};"),
            (
                "outer a",
                "use super::{b::{self, Other}}; pub struct Thing;",
            ),
            ("outer b", last),
        ];
        let name = |path: &str| path.split_whitespace().map(str::to_owned).collect();
        let files = files.map(|(path, source)| (name(path), source.to_owned()));
        Vec::from_iter(Crate::of(&files).circles().into_keys())
    };
    assert_eq!(with("fn f(x: crate::Renamed) {}"), ["outer"]);
    assert_eq!(with("fn f() { super::a::g::<u8>() }"), ["outer"]);
    assert!(with("/// [`crate::Renamed`]\nmod tests { use crate::Renamed; }").is_empty());
}
