//! Says `#[payload]`, once, where the derives' own errors would send the user to add serde.
//!
//! A constant checks the fields. The derives are made to depend on it, and the compiler keeps
//! quiet about whatever depends on a constant that is in error.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Field, parse_quote};

use crate::syntax::{allow_deprecated, conditions, fields_mut, mentions};

/// Types made of these need no check, which keeps most expansions free of one.
const BUILT_IN: &[&str] = &[
    "String", "bool", "char", "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32",
    "i64", "i128", "isize", "f32", "f64", "Option", "Vec", "Box", "BTreeMap", "HashMap",
];

/// With one of these the derives do not take a type, a variant or a field as it is.
const REPLACING: &[&str] = &[
    "into",
    "from",
    "try_from",
    "remote",
    "with",
    "serialize_with",
    "deserialize_with",
    "schema_with",
    "skip",
    "skip_serializing",
    "skip_deserializing",
    "bound",
];

pub(super) struct Hints {
    /// The constant.
    pub(super) check: TokenStream,
    /// For each field, whether the constant checks it.
    checked: Vec<bool>,
}

impl Hints {
    /// `None` where no field needs a check.
    pub(super) fn of(item: &DeriveInput, krate: &syn::Path) -> Option<Self> {
        if !item.generics.params.is_empty() || is_replaced(&item.attrs) {
            return None;
        }
        let fields: Vec<(&[Attribute], &Field)> = match &item.data {
            Data::Struct(data) => data.fields.iter().map(|field| (&[][..], field)).collect(),
            Data::Enum(data) => (data.variants.iter())
                .flat_map(|variant| variant.fields.iter().map(|each| (&variant.attrs[..], each)))
                .collect(),
            Data::Union(_) => return None,
        };
        let check = |(outer, Field { attrs, ty, .. }): (&[Attribute], &Field)| {
            let is_plain = !is_replaced(outer) && !is_replaced(attrs) && !mentions(ty, &["Self"]);
            let conditions = [conditions(outer), conditions(attrs)];
            (is_plain && !is_built_in(ty.to_token_stream()))
                .then(|| quote!(#(#conditions)* <#ty as #krate::__private::Field>::CHECKED;))
        };
        let checks = Vec::from_iter(fields.into_iter().map(check));
        let checked = Vec::from_iter(checks.iter().map(Option::is_some));
        let (ident, allow) = (&item.ident, allow_deprecated(&item.attrs));
        let check = quote! {
            #allow
            impl #ident {
                const __NIMBUS_FIELDS: ::core::primitive::bool = { #(#checks)* true };
            }
        };
        checked.contains(&true).then_some(Self { check, checked })
    }

    /// Makes the derives depend on the constant. `root` is the path of `nimbus-core`.
    pub(super) fn silence_derives(&self, item: &mut DeriveInput, root: &str) {
        let ident = item.ident.clone();
        let once_checked = |ty: &str| {
            format!(
                "<{ty} as {root}::__private::OnceChecked<{{ {ident}::__NIMBUS_FIELDS }}>>::Itself"
            )
        };
        let unit = once_checked("()");
        let serialize = format!("{unit}: {root}::__private::serde::Serialize");
        let deserialize = format!("{unit}: {root}::__private::serde::Deserialize<'de>");
        // The check asks for `JsonSchema`, so a bound on that would be a circle in a recursive type.
        item.attrs.extend([
            parse_quote!(#[serde(bound(serialize = #serialize, deserialize = #deserialize))]),
            parse_quote!(#[schemars(bound = "")]),
        ]);
        // schemars describes a newtype otherwise once its field has a `with`.
        if (item.attrs.iter()).any(|each| mentions(each, &["transparent"])) {
            return;
        }
        for (field, &is_checked) in fields_mut(item).into_iter().zip(&self.checked) {
            let ty = field.ty.to_token_stream().to_string();
            // `$crate` means nothing in a string.
            let can_be_spelled = field.ident.is_some() && !ty.contains('$');
            let has_schema =
                (field.attrs.iter()).any(|each| mentions(each, &["with", "schema_with"]));
            if is_checked && can_be_spelled && !has_schema {
                let ty = once_checked(&ty);
                field.attrs.push(parse_quote!(#[schemars(with = #ty)]));
            }
        }
    }
}

fn is_replaced(attributes: &[Attribute]) -> bool {
    let replaces = |each| mentions(each, &["serde", "schemars"]) && mentions(each, REPLACING);
    attributes.iter().any(replaces)
}

fn is_built_in(tokens: TokenStream) -> bool {
    tokens.into_iter().all(|tree| match tree {
        TokenTree::Ident(ident) => BUILT_IN.contains(&ident.to_string().as_str()),
        TokenTree::Group(group) => is_built_in(group.stream()),
        TokenTree::Punct(_) | TokenTree::Literal(_) => true,
    })
}
