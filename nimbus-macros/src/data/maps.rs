//! Finds the key types of the maps in a field, of which schemars keeps too little.

use syn::{GenericArgument, PathArguments, Type};

/// The key type of each map that is spelled out in `ty`, outermost first.
pub(super) fn key_types(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Array(array) => key_types(&array.elem),
        Type::Slice(slice) => key_types(&slice.elem),
        Type::Group(group) => key_types(&group.elem),
        Type::Tuple(tuple) => tuple.elems.iter().flat_map(key_types).collect(),
        Type::Path(path) => {
            let Some(last) = path.path.segments.last() else {
                return Vec::new();
            };
            let PathArguments::AngleBracketed(arguments) = &last.arguments else {
                return Vec::new();
            };
            let types = arguments.args.iter().filter_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            });
            let is_map =
                (last.ident == "HashMap" || last.ident == "BTreeMap") && types.clone().count() > 1;
            let key = types.clone().next().filter(|_| is_map);
            key.into_iter().chain(types.flat_map(key_types)).collect()
        }
        _ => Vec::new(),
    }
}
