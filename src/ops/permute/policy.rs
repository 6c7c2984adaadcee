//! What `-P` and `-M` ask for each variable.

use crate::cf::{Encoding, Role};
use crate::dataset::DataType::{self, *};

/// Which variables are packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PackingPolicy {
    /// Packed ones too are packed afresh.
    #[default]
    All,
    OnlyUnpacked,
    OnlyPacked,
    Unpack,
}

/// Which types become which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TypeMap {
    #[default]
    FloatsToShort,
    FloatsToByte,
    WiderToShort,
    WiderToByte,
    NextNarrower,
    DoubleToFloat,
    FloatToDouble,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackingAction {
    Copy,
    /// Store the values plainly in this type.
    Convert(DataType),
    Pack(DataType),
}

/// `ty` is the type of the values that the variable stands for.
pub fn action(
    policy: PackingPolicy,
    map: TypeMap,
    role: Role,
    encoding: &Encoding,
    ty: DataType,
) -> PackingAction {
    let is_packed = encoding.packing.is_some();
    // NCO packs the same variables that its arithmetic would process.
    let is_data = role.is_operand(true);
    let size = ty.nominal_size();
    let packed = match (policy, map) {
        _ if role == Role::Text => None,
        (PackingPolicy::Unpack, _) if is_packed => return PackingAction::Convert(ty),
        (PackingPolicy::Unpack, _) => None,
        (PackingPolicy::OnlyUnpacked, _) if is_packed => None,
        (PackingPolicy::OnlyPacked, _) if !is_packed => None,
        (_, TypeMap::DoubleToFloat) if ty == Double && !is_packed && is_data => {
            return PackingAction::Convert(Float);
        }
        (_, TypeMap::FloatToDouble) if ty == Float && !is_packed && !role.is_coordinate() => {
            return PackingAction::Convert(Double);
        }
        _ if !is_data => None,
        (_, TypeMap::FloatsToShort) if ty.is_float() => Some(Short),
        (_, TypeMap::FloatsToByte) if ty.is_float() => Some(Byte),
        (_, TypeMap::WiderToShort) if size > 2 => Some(Short),
        (_, TypeMap::WiderToByte) if size > 1 => Some(Byte),
        (_, TypeMap::NextNarrower) => {
            [Int, Short, Byte].into_iter().find(|narrow| narrow.nominal_size() < size)
        }
        _ => None,
    };
    packed.map_or(PackingAction::Copy, PackingAction::Pack)
}
