//! Going through the parts of a type.

use std::collections::BTreeMap;

use super::{Shape, Type};

impl Type {
    /// The types that are directly inside this one.
    pub(crate) fn parts_mut(&mut self) -> Vec<&mut Type> {
        match self {
            Self::Scalar(_) | Self::Named(_) | Self::Formatted(_) | Self::Unknown(_) => Vec::new(),
            Self::Option(item)
            | Self::List(item)
            | Self::Set(item)
            | Self::Array { item, .. }
            | Self::Limited { of: item, .. } => vec![item],
            Self::Map { key, value } => vec![key, value],
            Self::Split { written, read } => vec![written, read],
            Self::Tuple(items) => items.iter_mut().collect(),
            Self::Enum(choice) => choice
                .variants
                .iter_mut()
                .flat_map(|v| &mut v.data)
                .collect(),
            Self::Struct(object) => (object.fields.iter_mut().map(|field| &mut field.ty))
                .chain(&mut object.flattened)
                .chain(object.rest.as_deref_mut())
                .collect(),
        }
    }

    /// Calls `visit` on this type and on all inside it, without following names.
    pub(crate) fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Type)) {
        visit(self);
        for part in self.parts_mut() {
            part.visit_mut(visit);
        }
    }

    /// The names that it refers to.
    pub(crate) fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.clone().visit_mut(&mut |ty| {
            if let Self::Named(name) = ty {
                names.push(name.clone());
            }
        });
        names
    }
}

impl Shape {
    /// One of this shape's types as a shape of its own, with only the definitions that it needs.
    pub fn part(&self, root: &Type) -> Self {
        let mut types = BTreeMap::new();
        let mut wanted = root.names();
        while let Some(name) = wanted.pop() {
            if let Some(definition) = self.types.get(&name)
                && types.insert(name, definition.clone()).is_none()
            {
                wanted.extend(definition.ty.names());
            }
        }
        Self {
            root: root.clone(),
            types,
        }
    }

    /// Puts fields and variants in order of name or number, wherever their order means nothing.
    pub(crate) fn sort(&mut self) {
        let definitions = self.types.values_mut().map(|definition| &mut definition.ty);
        for ty in definitions.chain([&mut self.root]) {
            ty.visit_mut(&mut |ty| match ty {
                Type::Struct(object) => object.fields.sort_by(|a, b| a.name.cmp(&b.name)),
                Type::Enum(choice) => choice.variants.sort_by_cached_key(|variant| {
                    let number = variant.number.as_ref().and_then(|number| number.as_i128());
                    match variant.untagged {
                        true => (true, None, String::new()),
                        false => (false, number, variant.name.clone()),
                    }
                }),
                _ => {}
            });
        }
    }

    /// Text that two types share if they differ only in descriptions, type names and order.
    pub(crate) fn fingerprint(&self, ty: &Type) -> String {
        let mut part = self.part(ty);
        part.sort();
        let mut names: Vec<String> = Vec::new();
        let mut types = vec![part.root];
        let mut next = 0;
        while let Some(ty) = types.get_mut(next) {
            let known = names.len();
            ty.visit_mut(&mut |ty| {
                if let Type::Named(name) = ty {
                    if !names.contains(name) {
                        names.push(name.clone());
                    }
                    *name = names
                        .iter()
                        .take_while(|seen| *seen != name)
                        .count()
                        .to_string();
                }
            });
            let found = names[known..]
                .iter()
                .filter_map(|name| part.types.remove(name));
            types.extend(found.map(|definition| definition.ty));
            next += 1;
        }
        serde_json::to_string(&types).unwrap_or_default()
    }
}
