//! Lists every place in a body, with its type.

use std::collections::HashMap;
use std::ptr;

use super::path::Path;
use super::reading::{MAX_DEPTH, MAX_VISITS};
use super::{Shape, Type};

/// Each type in `shape` under its path. A field is there under each of its aliases too.
pub(crate) fn places(shape: &Shape) -> Vec<(Path, &Type)> {
    let mut walk = Walk {
        shape,
        open: Vec::new(),
        visits: HashMap::new(),
        found: Vec::new(),
    };
    walk.visit(&shape.root, &Path::default());
    walk.found
}

struct Walk<'a> {
    shape: &'a Shape,
    open: Vec<*const Type>,
    visits: HashMap<*const Type, usize>,
    found: Vec<(Path, &'a Type)>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, ty: &'a Type, path: &Path) {
        let address = ptr::from_ref(ty);
        let visits = self.visits.entry(address).or_default();
        if *visits == MAX_VISITS || self.open.len() == MAX_DEPTH || self.open.contains(&address) {
            return;
        }
        *visits += 1;
        self.found.push((path.clone(), ty));
        self.open.push(address);
        for (part, path) in self.parts(ty, path) {
            self.visit(part, &path);
        }
        self.open.pop();
    }

    fn parts(&self, ty: &'a Type, path: &Path) -> Vec<(&'a Type, Path)> {
        let here = |ty: &'a Type| (ty, path.clone());
        match ty {
            Type::Scalar(_) | Type::Formatted(_) | Type::Unknown(_) => Vec::new(),
            Type::Named(name) => {
                Vec::from_iter(self.shape.types.get(name).map(|found| here(&found.ty)))
            }
            Type::Option(inner) | Type::Limited { of: inner, .. } => vec![here(inner)],
            Type::Split { written, read } => vec![here(written), here(read)],
            Type::List(item) | Type::Set(item) | Type::Array { item, .. } => {
                vec![(item, path.item())]
            }
            Type::Map { key, value } => vec![(key, path.map_key()), (value, path.map_value())],
            Type::Tuple(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| (item, path.index(index)))
                .collect(),
            Type::Enum(choice) => (choice.variants.iter())
                .filter_map(|variant| Some((variant.data.as_ref()?, path.variant(&variant.name))))
                .collect(),
            Type::Struct(object) => (object.fields.iter())
                .flat_map(|field| field.keys().map(|key| (&field.ty, path.field(key))))
                .chain(object.flattened.iter().map(here))
                .chain(object.rest.as_deref().map(|rest| (rest, path.map_value())))
                .collect(),
        }
    }
}
