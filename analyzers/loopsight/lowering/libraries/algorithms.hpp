// The library's algorithms, as a kernel runs them. An iterator is a pointer here, and `auto` stands for
// any template parameter, so a function object may be a default argument.

// <iterator> and <utility>
auto distance(auto *first, auto *last) { return last - first; }
auto next(auto *at, long by = 1) { return at + by; }
auto prev(auto *at, long by = 1) { return at - by; }
void advance(auto &at, long by) { at += by; }
void iter_swap(auto *a, auto *b) { swap(*a, *b); }
auto exchange(auto &place, auto value) { auto old = place; place = value; return old; }
auto minmax(auto a, auto b) { return b < a ? make_pair(b, a) : make_pair(a, b); }
auto lerp(auto a, auto b, auto t) { return a + t * (b - a); }
auto midpoint(auto a, auto b) { return a + (b - a) / 2; }

// <bit> and <cstring>, whose sizes need not be constants here
auto rotl(auto x, int by) { return rotate(x, decltype(x)(by)); }
auto rotr(auto x, int by) { return rotate(x, decltype(x)(-by)); }
bool has_single_bit(auto x) { return popcount(x) == 1; }
void memcpy(auto *to, auto *from, long bytes) { copy_n((char *)from, bytes, (char *)to); }
void memset(auto *to, int value, long bytes) { fill_n((char *)to, bytes, value); }

// <algorithm>
auto fill_n(auto *to, long n, auto value) { for (long i = 0; i < n; i++) to[i] = value; return to + n; }
void fill(auto *first, auto *last, auto value) { fill_n(first, last - first, value); }
auto copy_n(auto *from, long n, auto *to) { for (long i = 0; i < n; i++) to[i] = from[i]; return to + n; }
auto copy(auto *first, auto *last, auto *to) { return copy_n(first, last - first, to); }
auto move(auto *first, auto *last, auto *to) { return copy(first, last, to); }
auto copy_backward(auto *first, auto *last, auto *end) {
  long n = last - first;
  for (long i = 1; i <= n; i++) end[-i] = last[-i];
  return end - n;
}
auto copy_if(auto *first, auto *last, auto *to, auto test) {
  long kept = 0;
  for (long i = 0, n = last - first; i < n; i++) if (test(first[i])) to[kept++] = first[i];
  return to + kept;
}
auto generate_n(auto *to, long n, auto make) { for (long i = 0; i < n; i++) to[i] = make(); return to + n; }
void generate(auto *first, auto *last, auto make) { generate_n(first, last - first, make); }
auto for_each_n(auto *first, long n, auto f) { for (long i = 0; i < n; i++) f(first[i]); return first + n; }
auto for_each(auto *first, auto *last, auto f) { for_each_n(first, last - first, f); return f; }
auto transform(auto *first, auto *last, auto *to, auto f) {
  long n = last - first;
  for (long i = 0; i < n; i++) to[i] = f(first[i]);
  return to + n;
}
auto transform(auto *first, auto *last, auto *other, auto *to, auto f) {
  long n = last - first;
  for (long i = 0; i < n; i++) to[i] = f(first[i], other[i]);
  return to + n;
}
void replace(auto *first, auto *last, auto old, auto value) {
  for (long i = 0, n = last - first; i < n; i++) if (first[i] == old) first[i] = value;
}
auto swap_ranges(auto *first, auto *last, auto *other) {
  long n = last - first;
  for (long i = 0; i < n; i++) swap(first[i], other[i]);
  return other + n;
}
void reverse(auto *first, auto *last) {
  for (long i = 0, n = (last - first) / 2; i < n; i++) swap(first[i], last[-1 - i]);
}
auto reverse_copy(auto *first, auto *last, auto *to) {
  long n = last - first;
  for (long i = 0; i < n; i++) to[i] = last[-1 - i];
  return to + n;
}
auto rotate(auto *first, auto *middle, auto *last) {
  reverse(first, middle);
  reverse(middle, last);
  reverse(first, last);
  return first + (last - middle);
}
auto find_if(auto *first, auto *last, auto test) {
  long i = 0;
  for (long n = last - first; i < n; i++) if (test(first[i])) break;
  return first + i;
}
auto find_if_not(auto *first, auto *last, auto test) { return find_if(first, last, [&](auto x) { return !test(x); }); }
auto find(auto *first, auto *last, auto value) { return find_if(first, last, [&](auto x) { return x == value; }); }
bool any_of(auto *first, auto *last, auto test) { return find_if(first, last, test) != last; }
bool all_of(auto *first, auto *last, auto test) { return find_if_not(first, last, test) == last; }
bool none_of(auto *first, auto *last, auto test) { return find_if(first, last, test) == last; }
long count_if(auto *first, auto *last, auto test) {
  long count = 0;
  for (long i = 0, n = last - first; i < n; i++) if (test(first[i])) count++;
  return count;
}
long count(auto *first, auto *last, auto value) { return count_if(first, last, [&](auto x) { return x == value; }); }
bool equal(auto *first, auto *last, auto *other) {
  for (long i = 0, n = last - first; i < n; i++) if (first[i] != other[i]) return false;
  return true;
}
auto min_element(auto *first, auto *last, auto before = less<>()) {
  long best = 0;
  for (long i = 1, n = last - first; i < n; i++) if (before(first[i], first[best])) best = i;
  return first + best;
}
auto max_element(auto *first, auto *last, auto before = less<>()) {
  return min_element(first, last, [&](auto a, auto b) { return before(b, a); });
}
auto partition_point(auto *first, auto *last, auto test) {
  long low = 0;
  for (long n = last - first; n > 0;) {
    long step = n / 2;
    if (test(first[low + step])) { low += step + 1; n -= step + 1; } else n = step;
  }
  return first + low;
}
auto lower_bound(auto *first, auto *last, auto value, auto before = less<>()) {
  return partition_point(first, last, [&](auto x) { return before(x, value); });
}
auto upper_bound(auto *first, auto *last, auto value, auto before = less<>()) {
  return partition_point(first, last, [&](auto x) { return !before(value, x); });
}
bool binary_search(auto *first, auto *last, auto value, auto before = less<>()) {
  auto at = lower_bound(first, last, value, before);
  return at != last && !before(value, *at);
}

// <numeric>
auto gcd(auto a, auto b) {
  auto x = abs(a + 0 * b), y = abs(b + 0 * a);
  while (y) { auto rest = x % y; x = y; y = rest; }
  return x;
}
auto lcm(auto a, auto b) { return a && b ? abs(a / gcd(a, b) * b) : 0; }
void iota(auto *first, auto *last, auto value) { for (long i = 0, n = last - first; i < n; i++) first[i] = value++; }
auto accumulate(auto *first, auto *last, auto total, auto op = plus<>()) {
  for (long i = 0, n = last - first; i < n; i++) total = op(total, first[i]);
  return total;
}
auto reduce(auto *first, auto *last) { return accumulate(first, last, decltype(*first)()); }
auto reduce(auto *first, auto *last, auto total, auto op = plus<>()) { return accumulate(first, last, total, op); }
auto inner_product(auto *first, auto *last, auto *other, auto total, auto op = plus<>(), auto f = multiplies<>()) {
  for (long i = 0, n = last - first; i < n; i++) total = op(total, f(first[i], other[i]));
  return total;
}
auto transform_reduce(auto *first, auto *last, auto *other, auto total) { return inner_product(first, last, other, total); }
auto transform_reduce(auto *first, auto *last, auto *other, auto total, auto op, auto f) {
  return inner_product(first, last, other, total, op, f);
}
auto transform_reduce(auto *first, auto *last, auto total, auto op, auto f) {
  for (long i = 0, n = last - first; i < n; i++) total = op(total, f(first[i]));
  return total;
}
auto partial_sum(auto *first, auto *last, auto *to, auto op = plus<>()) {
  long n = last - first;
  auto total = decltype(*first)();
  for (long i = 0; i < n; i++) to[i] = total = i ? op(total, first[i]) : first[i];
  return to + n;
}
auto inclusive_scan(auto *first, auto *last, auto *to, auto op = plus<>()) { return partial_sum(first, last, to, op); }
auto exclusive_scan(auto *first, auto *last, auto *to, auto total, auto op = plus<>()) {
  long n = last - first;
  for (long i = 0; i < n; i++) { auto x = first[i]; to[i] = total; total = op(total, x); }
  return to + n;
}

// SYCL's algorithms on a range: each work-item of the group takes a share.
auto joint_reduce(auto group, auto *first, auto *last, auto op) {
  auto total = known_identity_v<decltype(op), decltype(*first)>;
  for (long i = group.get_local_linear_id(), n = last - first; i < n; i += group.get_local_linear_range())
    total = op(total, first[i]);
  return reduce_over_group(group, total, op);
}
auto joint_reduce(auto group, auto *first, auto *last, auto total, auto op) {
  return op(total, joint_reduce(group, first, last, op));
}
bool joint_any_of(auto group, auto *first, auto *last, auto test) {
  bool found = false;
  for (long i = group.get_local_linear_id(), n = last - first; i < n; i += group.get_local_linear_range())
    found |= test(first[i]);
  return any_of_group(group, found);
}
bool joint_none_of(auto group, auto *first, auto *last, auto test) { return !joint_any_of(group, first, last, test); }
bool joint_all_of(auto group, auto *first, auto *last, auto test) {
  return !joint_any_of(group, first, last, [&](auto x) { return !test(x); });
}
auto joint_scan(auto group, auto *first, auto *last, auto *to, auto total, auto op, auto scan) {
  long n = last - first, size = group.get_local_linear_range();
  for (long start = 0; start < n; start += size) {
    long i = start + group.get_local_linear_id();
    auto x = i < n ? first[i] : decltype(*first)();
    auto own = scan(x, total);
    if (i < n) to[i] = own.first;
    total = group_broadcast(group, own.second, size - 1);
  }
  return to + n;
}
auto joint_inclusive_scan(auto group, auto *first, auto *last, auto *to, auto op, auto total) {
  return joint_scan(group, first, last, to, total, op, [&](auto x, auto before) {
    auto own = inclusive_scan_over_group(group, x, op, before);
    return make_pair(own, own);
  });
}
auto joint_exclusive_scan(auto group, auto *first, auto *last, auto *to, auto total, auto op) {
  return joint_scan(group, first, last, to, total, op, [&](auto x, auto before) {
    auto own = exclusive_scan_over_group(group, x, before, op);
    return make_pair(own, op(own, x));
  });
}
auto joint_inclusive_scan(auto group, auto *first, auto *last, auto *to, auto op) {
  return joint_inclusive_scan(group, first, last, to, op, known_identity_v<decltype(op), decltype(*to)>);
}
auto joint_exclusive_scan(auto group, auto *first, auto *last, auto *to, auto op) {
  return joint_exclusive_scan(group, first, last, to, known_identity_v<decltype(op), decltype(*to)>, op);
}
