//! Macros that derive a schema for a type of a lower layer, and fail to compile once the two differ.

/// Declares `Schema = path::Type { fields }`, which must name every field of the type.
///
/// `field: Type` must have that very type. `field as Type` is described as that type, such as another schema.
macro_rules! objects {
    ($($(#[$meta:meta])* $name:ident = $real:path {
        $($(#[$field_meta:meta])* $field:ident $(: $same:ty)? $(as $described:ty)?),* $(,)?
    })*) => {$(
        #[derive(utoipa::ToSchema)]
        $(#[$meta])*
        pub(in crate::api) struct $name {
            $($(#[$field_meta])* $field: $($same)? $($described)?),*
        }

        const _: fn($real) = |$real { $($field),* }| {
            $(let _ $(: $same)? = $field;)*
        };
    )*};
}

/// Declares `Schema = path::Enum { variants }`, which must name every variant of the enum, and all their fields.
macro_rules! enums {
    ($($(#[$meta:meta])* $name:ident = $real:path {
        $($variant:ident $({ $($field:ident: $described:ty),* })?),* $(,)?
    })*) => {$(
        #[derive(utoipa::ToSchema)]
        #[serde(rename_all = "snake_case")]
        $(#[$meta])*
        pub(in crate::api) enum $name {
            $($variant $({ $($field: $described),* })?),*
        }

        const _: fn($real) = |value| {
            use $real as Real;
            match value {
                $(Real::$variant { $($($field: _),*)? } => {})*
            }
        };
    )*};
}

pub(super) use {enums, objects};
