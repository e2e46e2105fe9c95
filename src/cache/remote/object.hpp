#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/entry.hpp"

/// What a remote keeps for one key, as docs/formats.md describes it: a few entries that differ in
/// the headers that they read, each with its signature.
namespace kiln::detail::remote {

struct Variant {
  std::string signature;  ///< Empty if its writer had no secret.
  std::string packed;
};

/// `entry`, signed unless `secret` is empty.
Variant seal(const Entry& entry, std::string_view secret);
/// The entry in `variant`; nothing if there is a `secret` and it is not signed with that for `key`.
/// Throws `damagedData` unless it is a whole entry for `key`.
std::optional<Entry> unseal(const Variant& variant, Digest key, std::string_view secret);

std::string encode(const std::vector<Variant>& variants);
/// Throws `damagedData`.
std::vector<Variant> decode(std::string_view object);

}  // namespace kiln::detail::remote
