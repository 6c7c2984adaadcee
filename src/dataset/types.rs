//! netCDF's types, and single numbers of any of them.

use std::fmt;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

/// An index into [`Header::types`](super::Header::types).
pub type TypeId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DataType {
    Byte,
    UByte,
    Short,
    UShort,
    Int,
    UInt,
    Int64,
    UInt64,
    Float,
    Double,
    Char,
    String,
    User(TypeId),
}

/// Evaluates `$body` with `$T` as the Rust type of a numeric [`DataType`], or else `$other`.
#[macro_export]
macro_rules! with_element {
    ($ty:expr, $T:ident => $body:expr, else $other:expr) => {
        $crate::with_element!(@arms $ty, $T, $body, $other, Byte i8, UByte u8, Short i16,
            UShort u16, Int i32, UInt u32, Int64 i64, UInt64 u64, Float f32, Double f64)
    };
    (@arms $ty:expr, $T:ident, $body:expr, $other:expr, $($name:ident $rust:ty),*) => {
        match $ty {
            $($crate::dataset::DataType::$name => {
                type $T = $rust;
                $body
            })*
            _ => $other,
        }
    };
}

impl DataType {
    /// Bytes in an element; `None` for strings and user types, whose elements vary in size.
    pub fn size(self) -> Option<usize> {
        match self {
            Self::Char => Some(1),
            _ => with_element!(self, T => Some(size_of::<T>()), else None),
        }
    }

    /// Bytes to budget for an element, whatever its type.
    pub fn nominal_size(self) -> usize {
        self.size().unwrap_or(64)
    }

    pub fn is_numeric(self) -> bool {
        !matches!(self, Self::Char | Self::String | Self::User(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_integer(self) -> bool {
        self.is_numeric() && !self.is_float()
    }

    /// The unsigned type of the same width, for `_Unsigned`.
    pub fn unsigned(self) -> Self {
        match self {
            Self::Byte => Self::UByte,
            Self::Short => Self::UShort,
            Self::Int => Self::UInt,
            Self::Int64 => Self::UInt64,
            other => other,
        }
    }

    /// What netCDF stores in elements that were never written.
    pub fn default_fill(self) -> Option<Number> {
        Some(match self {
            Self::Byte => Number::Int(-127),
            Self::UByte => Number::Int(255),
            Self::Short => Number::Int(-32767),
            Self::UShort => Number::Int(65535),
            Self::Int => Number::Int(-2147483647),
            Self::UInt => Number::Int(4294967295),
            Self::Int64 => Number::Int(-9223372036854775806),
            Self::UInt64 => Number::Int(18446744073709551614),
            Self::Float | Self::Double => Number::Float(9.969_209_968_386_869e36),
            _ => return None,
        })
    }

    /// The name in CDL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Byte => "byte",
            Self::UByte => "ubyte",
            Self::Short => "short",
            Self::UShort => "ushort",
            Self::Int => "int",
            Self::UInt => "uint",
            Self::Int64 => "int64",
            Self::UInt64 => "uint64",
            Self::Float => "float",
            Self::Double => "double",
            Self::Char => "char",
            Self::String => "string",
            Self::User(_) => "user-defined",
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One value of any numeric type, held exactly. NaN equals NaN, as befits a marker.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub fn is_nan(self) -> bool {
        self.to_f64().is_nan()
    }

    /// The number as `ty` holds it; see [`Element::from_number`].
    pub fn as_type(self, ty: DataType) -> Option<Self> {
        with_element!(ty, T => T::from_number(self).map(T::to_number), else None)
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            _ => self.to_f64() == other.to_f64() || (self.is_nan() && other.is_nan()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// The Rust type of a numeric netCDF type.
pub trait Element: Pod + PartialOrd + Send + Sync + fmt::Debug {
    const TYPE: DataType;
    fn to_number(self) -> Number;
    /// `None` if the type cannot hold it: out of range or, for integers, not whole. Floats round.
    fn from_number(number: Number) -> Option<Self>;
}

macro_rules! integer_elements {
    ($($rust:ty: $name:ident),*) => {$(
        impl Element for $rust {
            const TYPE: DataType = DataType::$name;
            fn to_number(self) -> Number {
                Number::Int(self.into())
            }
            fn from_number(number: Number) -> Option<Self> {
                match number {
                    Number::Int(value) => value.try_into().ok(),
                    Number::Float(value) if value.fract() == 0.0 => (value as i128).try_into().ok(),
                    Number::Float(_) => None,
                }
            }
        }
    )*};
}
integer_elements!(i8: Byte, u8: UByte, i16: Short, u16: UShort, i32: Int, u32: UInt, i64: Int64, u64: UInt64);

impl Element for f32 {
    const TYPE: DataType = DataType::Float;
    fn to_number(self) -> Number {
        Number::Float(self.into())
    }
    fn from_number(number: Number) -> Option<Self> {
        let wide = number.to_f64();
        Some(wide as f32).filter(|narrow| narrow.is_finite() == wide.is_finite())
    }
}

impl Element for f64 {
    const TYPE: DataType = DataType::Double;
    fn to_number(self) -> Number {
        Number::Float(self)
    }
    fn from_number(number: Number) -> Option<Self> {
        Some(number.to_f64())
    }
}
