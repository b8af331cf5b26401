/* From a caller's arrays to those that math/lane works on, and back. */
#pragma once

namespace reams::detail {

/* The functions of math/lane overload by their scalars. */
using namespace float32;
using namespace float64;
using namespace complex64;
using namespace complex128;

template <class Real> struct complex_math;

template <> struct complex_math<float> {
    using scalar = complex64::scalar;
    using determinant = complex64::determinant;
};

template <> struct complex_math<double> {
    using scalar = complex128::scalar;
    using determinant = complex128::determinant;
};

template <class Entry, bool IsPair = true> struct math_of {
    static_assert(!IsPair, "reams: entries must be float, double or complex");
};

/* Any class like std::complex. */
template <class Entry>
struct math_of<Entry, sizeof(Entry) == 2 * sizeof(typename Entry::value_type)>
    : complex_math<typename Entry::value_type> {
    using real = typename Entry::value_type;
};

template <> struct math_of<float> {
    using real = float;
    using scalar = float;
    using determinant = float32::determinant;
};

template <> struct math_of<double> {
    using real = double;
    using scalar = double;
    using determinant = float64::determinant;
};

using size = decltype(sizeof 0);

template <class Entry> FN Entry *first_entry(Entry *entries) { return entries; }
template <class Entry, size Cols> FN Entry *first_entry(Entry (*rows)[Cols]) {
    return reinterpret_cast<Entry *>(rows);
}

template <class Entry> FN Entry entry_like(const Entry *);
template <class Array> FN Array &array_like();
template <class Array> using entry_of = decltype(entry_like(first_entry(array_like<Array>())));
template <class Entry> using real_of = typename math_of<Entry>::real;

/* A pointer is taken on trust. */
template <class Array, int Bytes> constexpr bool fits = true;
template <class Row, size Rows, int Bytes> constexpr bool fits<Row[Rows], Bytes> = sizeof(Row[Rows]) == Bytes;

template <class Output> constexpr bool is_wanted = true;
template <> inline constexpr bool is_wanted<decltype(nullptr)> = false;

template <class Entry, int Count> using workspace = typename math_of<Entry>::scalar[Count];

/* A thread's own copy of an operand. */
template <class Entry, int Rows, int Cols = 1> struct operand {
    static_assert(Rows >= 1 && Cols >= 1 && Rows <= 32 && Cols <= 32, "reams: extents must be from 1 to 32");
    static constexpr int bytes = Rows * Cols * sizeof(Entry), numbers = bytes / sizeof(real_of<Entry>);
    workspace<Entry, Rows * Cols> entries;

    template <class Array> FN void load(Array &from) {
        static_assert(fits<Array, bytes>, "reams: an input has the wrong size or type");
        const Entry *first = first_entry(from);
        copy(reinterpret_cast<const real_of<Entry> *>(first), reinterpret_cast<real_of<Entry> *>(entries));
    }

    template <class Array> FN void store(Array &to) const {
        static_assert(fits<Array, bytes>, "reams: an output has the wrong size or type");
        Entry *first = first_entry(to);
        copy(reinterpret_cast<const real_of<Entry> *>(entries), reinterpret_cast<real_of<Entry> *>(first));
    }

    FN void store(decltype(nullptr)) const {}

    FN operand<Entry, Cols, Rows> transposed() const {
        operand<Entry, Cols, Rows> result;
        EACH(i, Rows)
            EACH(j, Cols) result.entries[j * Rows + i] = entries[i * Cols + j];
        return result;
    }

    static FN void copy(const real_of<Entry> *from, real_of<Entry> *to) {
        EACH(i, numbers) to[i] = from[i];
    }
};

} // namespace reams::detail
