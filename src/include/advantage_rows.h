/* The loops of advantage.h, which includes this file once for each type `LANES` of which a row is
 * made: single numbers, and short vectors. `NAMED` tells the two copies apart. A row has `n` of
 * them, and `n` is a constant wherever these are inlined.
 */
#define ROW(array, index) ((LANES *)(array) + (int64_t)(index) * n)

/* States of unlike degrees defeat the prediction of branches, and with it the processor's own
 * looking ahead. The rows of stochastic pairs are long enough to do without. */
SIMD_INLINE void NAMED(fetch_ahead)(const step_t *s, const double *rows, int64_t edge,
                                    const int n) {
    if (edge + EDGES_AHEAD >= s->n_edges) return;
    const char *row = (const char *)ROW(rows, s->far_end[edge + EDGES_AHEAD]);
    EACH(line, (int)(n * sizeof(LANES) + 63) / 64) prefetch_for_reading(row + 64 * line);
}

/* The rows at the far ends of some edges, summed by probability. Two sums overlap their latency. */
SIMD_INLINE void NAMED(gather)(const step_t *s, const double *rows, int64_t edge, int64_t last,
                               LANES *sum, const int stochastic, const int n) {
#define TERM(edge) (stochastic ? s->probability[edge] : 1.0) * ROW(rows, s->far_end[edge])[k]
    LANES other[2] = {0};
    EACH(k, n) sum[k] = other[0];
    if (n <= 2)
        for (; edge + 1 < last; edge += 2) {
            if (!stochastic) EACH(k, 2) NAMED(fetch_ahead)(s, rows, edge + k, n);
            EACH(k, n) sum[k] += TERM(edge);
            EACH(k, n) other[k] += TERM(edge + 1);
            KEEP_LOOP;
        }
    for (; edge < last; edge++) {
        if (!stochastic) NAMED(fetch_ahead)(s, rows, edge, n);
        EACH(k, n) sum[k] += TERM(edge);
        KEEP_LOOP;
    }
    if (n <= 2) EACH(k, n) sum[k] += other[k];
#undef TERM
}

/* Four rows of the Gram matrix from row i, at `count` lanes from j. The sums fill the registers. */
SIMD_INLINE void NAMED(add_tile)(const backward_t *b, int64_t held, int i, int j, const int count,
                                 const int n) {
    LANES sum[4][3];
    EACH(r, 4) EACH(k, count) sum[r][k] = ROW(b->gram, i + r)[j + k];
    for (int64_t row = 0; row < held; row++) {
        const double *left = (const double *)ROW(b->weighted, row) + i;
        EACH(r, 4) EACH(k, count) sum[r][k] += left[r] * ROW(b->rows, row)[j + k];
        KEEP_LOOP;
    }
    EACH(r, 4) EACH(k, count) ROW(b->gram, i + r)[j + k] = sum[r][k];
}

SIMD_INLINE void NAMED(add_squares)(const backward_t *b, int64_t held, const int n) {
    const int lanes = sizeof(LANES) / sizeof(double);
    for (int i = 0; i + 4 <= n * lanes; i += 4)
        for (int j = 0, end = (i + 4) / lanes; j < end; j += 3) {
            if (end - j == 1) NAMED(add_tile)(b, held, i, j, 1, n);
            else if (end - j == 2) NAMED(add_tile)(b, held, i, j, 2, n);
            else NAMED(add_tile)(b, held, i, j, 3, n);
        }
}

SIMD_INLINE void NAMED(backward)(const step_t *step, const backward_t *arrays, int64_t x,
                                 int64_t end, const int stochastic, const int n) {
    const step_t s = *step;
    const backward_t b = *arrays;
    const LANES zero = {0};
    int64_t held = 0, place = first_listed(&s, s.pair_start[x]), listed = listed_pair(&s, place);
    for (; x < end; x++) {
        if (s.earliest[x] > s.time) continue;
        int64_t first = s.pair_start[x], actions = s.pair_start[x + 1] - first;
        LANES *q = ROW(b.rows, held), value[LONGEST_ROW], sum[LONGEST_ROW];
        EACH(k, n) value[k] = zero;
        for (int64_t a = 0, pair = first; a < actions; a++, pair++) {
            if (!stochastic) NAMED(fetch_ahead)(&s, b.later, pair, n);
            if (stochastic)
                NAMED(gather)(&s, b.later, s.edge_start[pair], s.edge_start[pair + 1], sum, 1, n);
            else
                EACH(k, n) sum[k] = ROW(b.later, s.far_end[pair])[k];
            EACH(k, n) sum[k] = ROW(b.changes, pair)[k] + s.discount * sum[k];
            EACH(k, n) value[k] += s.policy[pair] * sum[k];
            EACH(k, n) ROW(q, a)[k] = sum[k];
            KEEP_LOOP;
        }
        EACH(k, n) ROW(b.now, x)[k] = value[k];
        for (; listed < first + actions; listed = listed_pair(&s, ++place))
            EACH(k, n) ROW(b.listed, place)[k] = ROW(q, listed - first)[k] - value[k];
        double weight = b.weight ? b.weight[x] : 1;
        if (b.advantages) {
            for (int64_t a = 0; a < actions; a++) {
                double factor = b.weight ? weight * s.policy[first + a] : 1;
                EACH(k, n) ROW(b.advantages, first + a)[k] = factor * (ROW(q, a)[k] - value[k]);
                KEEP_LOOP;
            }
        } else if (b.gram && weight != 0 && actions > 1) {
            for (int64_t a = 0; a < actions; a++) {
                double factor = weight * s.policy[first + a];
                EACH(k, n) sum[k] = ROW(q, a)[k] - value[k];
                EACH(k, n) ROW(q, a)[k] = sum[k];
                EACH(k, n) ROW(b.weighted, held + a)[k] = factor * sum[k];
                KEEP_LOOP;
            }
            if ((held += actions) >= GRAM_ROWS) NAMED(add_squares)(&b, held, n), held = 0;
        }
    }
    if (held) NAMED(add_squares)(&b, held, n);
}

SIMD_INLINE void NAMED(forward)(const step_t *step, const forward_t *arrays, int64_t x, int64_t end,
                                const int stochastic, const int n) {
    const step_t s = *step;
    const forward_t f = *arrays;
    int64_t place = first_listed(&s, s.pair_start[x]), listed = listed_pair(&s, place);
    for (; x < end; x++) {
        if (s.earliest[x] > s.time) continue;
        int64_t first = s.pair_start[x], last = s.pair_start[x + 1], from = place;
        LANES weight[LONGEST_ROW], flow[LONGEST_ROW];
        if (f.inflow) {
            EACH(k, n) weight[k] = -ROW(f.inflow, x)[k];
        } else {
            NAMED(gather)(&s, f.earlier, s.edge_start[x], s.edge_start[x + 1], flow, stochastic, n);
            EACH(k, n) weight[k] = -s.discount * flow[k];
        }
        if (f.source)
            for (int64_t pair = first; pair < last; pair++) {
                EACH(k, n) weight[k] += ROW(f.source, pair)[k];
                KEEP_LOOP;
            }
        for (; listed < last; listed = listed_pair(&s, ++place))
            EACH(k, n) weight[k] += ROW(f.listed, place)[k];
        if (f.weight) EACH(k, n) ROW(f.weight, x)[k] += weight[k];
        for (int64_t pair = first; pair < last; pair++) {
            EACH(k, n) flow[k] = -s.policy[pair] * weight[k];
            if (f.source) EACH(k, n) flow[k] += ROW(f.source, pair)[k];
            if (f.total) EACH(k, n) ROW(f.total, pair)[k] += flow[k];
            EACH(k, n) ROW(f.flow, pair)[k] = flow[k];
            KEEP_LOOP;
        }
        for (; from < place; from++) {
            int64_t pair = listed_pair(&s, from);
            EACH(k, n) ROW(f.flow, pair)[k] += ROW(f.listed, from)[k];
            if (f.total) EACH(k, n) ROW(f.total, pair)[k] += ROW(f.listed, from)[k];
        }
    }
}

#undef ROW
#undef LANES
#undef NAMED
