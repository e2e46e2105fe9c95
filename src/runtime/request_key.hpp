#pragma once

#include <kiln/list.hpp>
#include <kiln/option.hpp>

#include "support/hasher.hpp"

/// The key of the memory cache: a hash of a request's arguments as they were passed. It formats
/// nothing and reads no source, so its cost does not depend on a source's size.
namespace kiln::detail {

inline void addTo(Hasher& hasher, const Value& value) {
  hasher.add(static_cast<std::uint64_t>(value.kind()) << 8U |
             static_cast<std::uint64_t>(value.scalar()));
  hasher.add(value.bits()).add(value.text());
}

inline void addTo(Hasher& hasher, const Source& source) {
  hasher.add(source.hash()).add(source.name());
}

inline void addTo(Hasher& hasher, const SourceList& sources, List<Value> values,
                  List<Option> options) {
  // No list can come near 2^21 items, and one word hashes faster than three.
  hasher.add(sources.size() << 42U | values.size() << 21U | options.size());
  for (std::size_t i = 0; i < sources.size(); ++i) addTo(hasher, sources[i]);
  for (const Value& value : values) addTo(hasher, value);
  for (const Option& option : options) {
    hasher.add(static_cast<std::uint64_t>(option.kind())).add(option.text());
    if (option.kind() == Option::Kind::define) addTo(hasher, option.value());
    if (option.kind() == Option::Kind::header) addTo(hasher, option.source());
  }
}

}  // namespace kiln::detail
