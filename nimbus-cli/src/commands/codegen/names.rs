//! Gives every type and member a name that is free in one language.

use std::collections::{BTreeSet, HashSet};

use nimbus_core::__tooling::schema::fold;

use super::model::{Id, Kind, Member, Model, Variant};
use super::spelling::{first_free, pascal};

/// The class that each language's converters are in.
pub(super) const SUPPORT: &str = "NimbusJson";

/// One language's rules for names.
pub(super) trait Style {
    fn namespace(&self, wanted: &str) -> String;
    fn type_name(&self, wanted: &str) -> String;
    fn member(&self, key: &str) -> String;
    /// What a member or a nested type cannot be called.
    fn is_reserved(&self, name: &str) -> bool;
    /// Whether `Outer+Inner` becomes a type inside another.
    fn nests(&self) -> bool {
        false
    }
}

#[derive(Debug, Default)]
pub(super) struct Names {
    /// By [`Id`].
    pub of: Vec<Named>,
    /// Every name that could hide one of the platform's types.
    pub in_use: HashSet<String>,
    /// The names of the types that are inside others, where they hide their namesakes.
    pub nested: HashSet<String>,
}

#[derive(Debug, Default)]
pub(super) struct Named {
    pub namespace: String,
    /// The types that it is nested in, outermost first.
    pub outer: Vec<String>,
    pub name: String,
    /// In the order of the members. An interface has `None` for one that it inherits.
    pub members: Vec<Option<String>>,
    /// For each variant of a union, its name and those of its members.
    pub variants: Vec<(String, Vec<String>)>,
}

/// A member of an interface that a record does not have in that very form. The record implements it
/// by reading itself as the interface's body, as a consumer of the base would.
pub(super) struct Bridge<'a> {
    pub interface: Id,
    pub name: &'a str,
    pub member: &'a Member,
    pub body: Id,
    pub name_in_body: &'a str,
}

impl Named {
    /// Whether this type's file can refer to `other` by its short name.
    pub(super) fn sees(&self, other: &Self) -> bool {
        self.namespace == other.namespace
            && self.variants.iter().all(|(name, _)| *name != other.name)
    }

    /// The names that lead to it within its namespace.
    pub(super) fn steps(&self) -> Vec<&str> {
        let steps = self.outer.iter().chain([&self.name]);
        steps.map(String::as_str).collect()
    }
}

impl Names {
    pub(super) fn new(model: &Model, style: &impl Style) -> Self {
        let mut names = Self::default();
        names.name_types(model, style);

        let ancestors: Vec<_> = (0..names.of.len()).map(|id| model.ancestors(id)).collect();
        let is_interface = |id: Id| matches!(model.declarations[id].kind, Kind::Interface { .. });
        let mut order: Vec<_> = (0..names.of.len()).collect();
        order.sort_by_key(|&id| (!is_interface(id), ancestors[id].len()));
        for id in order {
            // Interfaces that meet in one record must agree on what each name means.
            let families = ancestors.iter().filter(|family| family.contains(&id));
            let related: BTreeSet<Id> = families.flatten().chain(&ancestors[id]).copied().collect();
            let inherited = if is_interface(id) {
                &ancestors[id][..]
            } else {
                &[]
            };
            names.of[id].members = names.name_members(model, style, id, &related, inherited);
            if let Kind::Union { variants, .. } = &model.declarations[id].kind {
                names.name_variants(style, id, variants);
            }
        }
        names
    }

    fn name_types(&mut self, model: &Model, style: &impl Style) {
        // In lower case, since each type is a file too, and each namespace a folder.
        let mut taken = HashSet::new();
        for declaration in &model.declarations {
            let namespace = style.namespace(&declaration.namespace);
            self.in_use.extend(namespace.split('.').map(str::to_owned));
            let ends = namespace
                .match_indices('.')
                .map(|(end, _)| end)
                .chain([namespace.len()]);
            taken.extend(ends.map(|end| namespace[..end].to_lowercase()));
            self.of.push(Named {
                namespace,
                ..Named::default()
            });
        }
        let mut wishes = Vec::new();
        let mut containers = HashSet::new();
        for (named, declaration) in self.of.iter_mut().zip(&model.declarations) {
            let mut steps = steps_to(&declaration.name, style);
            let full = |steps: &[String]| format!("{}.{}", named.namespace, steps.join("."));
            if taken.contains(&full(&steps[..1]).to_lowercase()) {
                steps = vec![style.type_name(&declaration.name)];
            }
            containers.extend((1..steps.len()).map(|end| full(&steps[..end])));
            self.nested.extend(steps[1..].iter().cloned());
            self.in_use.extend(steps.iter().cloned());
            wishes.push(steps.pop().unwrap_or_default());
            named.outer = steps;
        }
        // Every type that can have the name it wants gets it, before the others are numbered.
        for may_number in [false, true] {
            for ((named, declaration), wanted) in
                self.of.iter_mut().zip(&model.declarations).zip(&wishes)
            {
                let scope = [std::slice::from_ref(&named.namespace), &named.outer].concat();
                let full = |name: &str| format!("{}.{name}", scope.join("."));
                // Only a contract is sure to be a record or an interface, which can hold types.
                let may_hold = |name: &str| name == wanted && declaration.identity.is_some();
                let name = first_free(wanted, |name| {
                    name == SUPPORT
                        || taken.contains(&full(name).to_lowercase())
                        || containers.contains(&full(name)) && !may_hold(name)
                });
                if named.name.is_empty() && (may_number || name == *wanted) {
                    taken.insert(full(&name).to_lowercase());
                    self.in_use.insert(name.clone());
                    named.name = name;
                }
            }
        }
    }

    /// The names of the types that are directly inside this one.
    pub(super) fn inside(&self, id: Id) -> Vec<&str> {
        if self.nested.is_empty() {
            return Vec::new();
        }
        let (own, steps) = (&self.of[id], self.of[id].steps());
        let neighbours = self.of.iter().filter(|it| it.namespace == own.namespace);
        neighbours
            .filter_map(|other| other.steps().strip_prefix(&steps[..])?.first().copied())
            .collect()
    }

    fn name_members(
        &self,
        model: &Model,
        style: &impl Style,
        id: Id,
        related: &BTreeSet<Id>,
        inherited: &[Id],
    ) -> Vec<Option<String>> {
        let others = || {
            related
                .iter()
                .flat_map(|&other| self.declared(model, other))
        };
        let inside = self.inside(id);
        let mut own: Vec<Option<String>> = Vec::new();
        for member in model.members(id) {
            let is_same = |(_, other): &(&str, &Member)| {
                other.ty == member.ty
                    && other.is_rest == member.is_rest
                    && fold(&other.key) == fold(&member.key)
            };
            if inherited
                .iter()
                .flat_map(|&base| self.declared(model, base))
                .any(|each| is_same(&each))
            {
                own.push(None);
                continue;
            }
            let is_own = |name: &str| {
                name == self.of[id].name
                    || inside.contains(&name)
                    || own.iter().flatten().any(|each| each == name)
            };
            let shared = others()
                .filter(is_same)
                .map(|(name, _)| name)
                .find(|name| !is_own(name));
            let name = shared.map_or_else(
                || {
                    free_member(style, member, |name| {
                        is_own(name) || others().any(|each| each.0 == name)
                    })
                },
                str::to_owned,
            );
            own.push(Some(name));
        }
        own
    }

    fn name_variants(&mut self, style: &impl Style, id: Id, variants: &[Variant]) {
        // Java has a class file for each, and file names may ignore letter case.
        let union = &self.of[id].name;
        let mut cases: Vec<String> = Vec::new();
        for variant in variants {
            cases.push(first_free(&pascal(&variant.name), |name| {
                let is_case = cases
                    .iter()
                    .any(|each| each.to_lowercase() == name.to_lowercase());
                is_case || name == union || name == SUPPORT || style.is_reserved(name)
            }));
        }
        let members = variants.iter().map(|variant| {
            let mut own: Vec<String> = Vec::new();
            for member in variant.data.iter().flat_map(|record| &record.members) {
                own.push(free_member(style, member, |name| {
                    own.iter().chain(&cases).any(|each| each == name)
                }));
            }
            own
        });
        self.of[id].variants = cases.iter().cloned().zip(members).collect();
        self.in_use.extend(cases);
    }

    /// The members that a record or an interface declares itself, with their names.
    pub(super) fn declared<'a>(
        &'a self,
        model: &'a Model,
        id: Id,
    ) -> impl Iterator<Item = (&'a str, &'a Member)> {
        let members = self.of[id].members.iter().zip(model.members(id));
        members.filter_map(|(name, member)| Some((name.as_deref()?, member)))
    }

    pub(super) fn bridges<'a>(&'a self, model: &'a Model, record: Id) -> Vec<Bridge<'a>> {
        let mut bridges = Vec::new();
        for interface in model.ancestors(record) {
            let Kind::Interface { body } = model.declarations[interface].kind else {
                continue;
            };
            for (name, (name_in_body, member)) in self.of[interface]
                .members
                .iter()
                .zip(self.declared(model, body))
            {
                if let Some(name) = name
                    && self.declared(model, record).all(|(own, _)| own != name)
                {
                    bridges.push(Bridge {
                        interface,
                        name,
                        member,
                        body,
                        name_in_body,
                    });
                }
            }
        }
        bridges
    }

    /// Its file, within the output folder.
    pub(super) fn path(&self, id: Id, extension: &str) -> String {
        let named = &self.of[id];
        let folder = named.namespace.replace('.', "/");
        format!("{folder}/{}{extension}", named.steps().join("."))
    }
}

/// The types that lead to `Outer+Inner`, or one flat name where it cannot be nested as it is.
fn steps_to(name: &str, style: &impl Style) -> Vec<String> {
    let steps: Vec<_> = name.split('+').map(str::to_owned).collect();
    let is_usable = |step: &String| style.type_name(step) == *step && step != SUPPORT;
    let repeats = steps.windows(2).any(|pair| pair[0] == pair[1]);
    match style.nests() && steps.iter().all(is_usable) && !repeats {
        true => steps,
        false => vec![style.type_name(name)],
    }
}

fn free_member(style: &impl Style, member: &Member, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = style.member(&member.key);
    if style.is_reserved(&name) || name == SUPPORT {
        name.push('_');
    }
    first_free(&name, is_taken)
}

/// Distinct names for the values of an enumeration.
pub(super) fn constants(variants: &[Variant], spell: fn(&str) -> String) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for variant in variants {
        names.push(first_free(&spell(&variant.name), |name| {
            names.iter().any(|each| each == name)
        }));
    }
    names
}
