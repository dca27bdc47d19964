//! What Cargo says about the crate that is being compiled.
//!
//! Nothing here is kept between uses: an editor expands many crates in one process.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use proc_macro_crate::FoundCrate;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

pub(crate) fn name() -> String {
    env::var("CARGO_PKG_NAME")
        .or_else(|_| env::var("CARGO_CRATE_NAME"))
        .unwrap_or_default()
}

pub(crate) fn is_binary() -> bool {
    env::var_os("CARGO_BIN_NAME").is_some()
}

/// A number that tells this crate from those it depends on, its own package's library included.
pub(crate) fn crate_id() -> u64 {
    let mut hasher = DefaultHasher::new();
    for variable in [
        "CARGO_PKG_NAME",
        "CARGO_PKG_VERSION",
        "CARGO_CRATE_NAME",
        "CARGO_BIN_NAME",
    ] {
        env::var_os(variable).hash(&mut hasher);
    }
    hasher.finish()
}

/// The path of `nimbus-core`: the `crate` option, or the name that the manifest gives it.
pub(crate) fn core_path(option: Option<syn::Path>) -> syn::Path {
    option.unwrap_or_else(|| {
        // This reads the manifest once per crate.
        let name = match proc_macro_crate::crate_name("nimbus-core") {
            Ok(FoundCrate::Name(name)) => name,
            Ok(FoundCrate::Itself) | Err(_) => "nimbus_core".to_owned(),
        };
        let mut path = syn::Path::from(Ident::new(&name, Span::call_site()));
        path.leading_colon = Some(Default::default());
        path
    })
}

/// An expression for the item's name with its module path.
pub(crate) fn item_path(ident: &Ident) -> TokenStream {
    let name = format!("::{ident}");
    quote!(::core::concat!(::core::module_path!(), #name))
}

/// A `Site` for the attribute. It describes the package's folder without holding its path,
/// which would end up in the user's binary.
pub(crate) fn site(krate: &syn::Path) -> TokenStream {
    let package = name();
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let folder = root.file_name().unwrap_or_default().to_string_lossy();
    let depth = root.to_string_lossy().split(['/', '\\']).count();
    quote! {
        #krate::__private::Site {
            package: #package,
            folder: #folder,
            depth: #depth,
            file: ::core::file!(),
            line: ::core::line!(),
        }
    }
}
