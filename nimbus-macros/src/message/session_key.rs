//! `#[session_key]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, DeriveInput, Field, GenericArgument, Meta, PathArguments, Type};

use crate::data;
use crate::errors::Errors;
use crate::syntax::{conditions, fields_mut, mentions, ungroup};

/// Removes the marks from the item, and returns each with its field.
pub(crate) fn take(item: &mut DeriveInput) -> Vec<(Attribute, Field)> {
    let mut marked = Vec::new();
    for field in fields_mut(item) {
        let marks: Vec<_> = field.attrs.extract_if(.., |each| is_mark(each)).collect();
        marked.extend(marks.into_iter().map(|mark| (mark, field.clone())));
    }
    marked
}

fn is_mark(attribute: &Attribute) -> bool {
    let path = attribute.path();
    path.is_ident("session_key")
        || (path.is_ident("cfg_attr") && mentions(attribute, &["session_key"]))
}

/// An expression for the key's name on the wire, as an `Option`.
pub(super) fn expand(
    krate: &syn::Path,
    item: &DeriveInput,
    marked: &[(Attribute, Field)],
    errors: &mut Errors,
) -> TokenStream {
    let mut names = Vec::new();
    let mut unconditional = None;
    for (mark, field) in marked {
        let conditions = conditions(&field.attrs);
        if conditions.is_empty()
            && let Some(first) = unconditional.replace(&field.ident)
        {
            let message = format!(
                "a message has one session key, and `{}` is it already; to order by both, join them in one field",
                quote!(#first)
            );
            errors.at(mark, message);
        } else if let Some(name) = errors.keep(wire_name(item, mark, field)) {
            names.push(quote!(#conditions #name));
        }
    }
    quote!(#krate::__private::only_session_key(&[#(#names),*]))
}

fn wire_name(item: &DeriveInput, mark: &Attribute, field: &Field) -> syn::Result<String> {
    if !matches!(mark.meta, Meta::Path(_)) {
        let message = if mark.path().is_ident("cfg_attr") {
            "`#[session_key]` cannot be inside `cfg_attr`; put `#[cfg]` on the whole field"
        } else {
            "`#[session_key]` takes no options"
        };
        return Err(syn::Error::new_spanned(mark, message));
    }
    let conditional = |attribute: &&Attribute| attribute.path().is_ident("cfg_attr");
    let renamed = (field
        .attrs
        .iter()
        .filter(conditional)
        .find(|each| mentions(each, &["rename"])))
    .or(item
        .attrs
        .iter()
        .filter(conditional)
        .find(|each| mentions(each, &["rename_all"])));
    if let Some(attribute) = renamed {
        let message = "the session key's name on the wire cannot depend on `cfg_attr`; rename it in every build";
        return Err(syn::Error::new_spanned(attribute, message));
    }
    let serde = |words: &[&str]| {
        let mut attributes = field
            .attrs
            .iter()
            .filter(|each| each.path().is_ident("serde"));
        attributes.find(|each| mentions(each, words))
    };
    if let Some(attribute) = serde(&["skip", "skip_serializing", "flatten"]) {
        let message =
            "a session key is read from the message's body, so it cannot be skipped or flattened";
        return Err(syn::Error::new_spanned(attribute, message));
    }
    if serde(&["with", "serialize_with"]).is_none() && !may_be_scalar(&field.ty) {
        let message = "a session key must be one exact value on the wire, such as a string, an integer or a UUID";
        return Err(syn::Error::new_spanned(&field.ty, message));
    }
    data::wire_name(item, field)
}

/// A macro sees only spelling. The catalog's rules check the rest, from the schema.
fn may_be_scalar(ty: &Type) -> bool {
    const UNFIT: &[&str] = &[
        "Vec",
        "VecDeque",
        "LinkedList",
        "BinaryHeap",
        "HashSet",
        "BTreeSet",
        "HashMap",
        "BTreeMap",
        "f32",
        "f64",
    ];
    let last = match ungroup(ty) {
        Type::Array(_) | Type::Slice(_) | Type::Tuple(_) => return false,
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    };
    let Some(last) = last else { return true };
    if (last.ident == "Option" || last.ident == "Box")
        && let PathArguments::AngleBracketed(generics) = &last.arguments
        && let Some(GenericArgument::Type(inner)) = generics.args.first()
    {
        return may_be_scalar(inner);
    }
    !UNFIT.iter().any(|name| last.ident == name)
}
