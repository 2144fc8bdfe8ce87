"""The maps show the domain as it is."""

import numpy as np
import pytest

import irlid
from irlid import Domain, plot
from irlid.plot import maps, style
from irlid.plot.choice import choose_canvas
from tests.plot.test_plot import colours_at, grid, legend_of, to_rgb

pytestmark = pytest.mark.filterwarnings("error")
FIXED, FREE, WHITE = to_rgb(style.FIXED), style.FREE(1.0)[:3], (1, 1, 1)


def freedom_map(domain, is_free, coordinates=None):
    figure, axes = style.panel(None)
    maps.draw_freedom(axes, choose_canvas(domain, coordinates), np.asarray(is_free, float))
    return figure


def assert_colours(figure, points, expected):
    np.testing.assert_allclose(colours_at(figure, points), expected, atol=0.02)


def chain(n):
    return Domain.from_successors(np.clip(np.arange(n)[:, None] + [-1, 1], 0, n - 1), initial=0)


def test_a_grid_keeps_its_size_and_each_action_its_side():
    lake = irlid.load("gym:FrozenLake-v1")
    figure = freedom_map(lake, [pair == (0, 0) for pair in lake.pairs])  # left, into the rim
    assert (figure.axes[0].get_xlim(), figure.axes[0].get_ylim()) == ((-0.5, 3.5), (3.5, -0.5))
    assert_colours(figure, [(-0.4, 0), (0.4, 0), (0, -0.4), (0, 0.4)], [FREE, FIXED, FIXED, FIXED])


def test_all_that_is_free_is_coloured_and_not_one_witness():
    report = irlid.audit(irlid.load("gym:FrozenLake-v1"), 4)  # three cells take four moves to reach
    cells = [(2, 2), (1, 3), (2, 3), (2, 1), (1, 2)]
    assert_colours(plot.freedom(report), cells, [FREE, FREE, FREE, FIXED, FIXED])
    assert plot.summary(report).axes[1].get_title() == "Some reward is free in 3 of 11 states"
    frame = report.to_frame()
    assert set(frame.state[~frame.fixed]) == {10, 13, 14}
    assert frame.witness.tolist() == report.witness.tolist()
    assert "fixed, up to a constant" in legend_of(plot.freedom(irlid.audit(grid(3, stays=True), 2)))


def test_what_rounding_hides_is_not_shown_as_fixed():
    domain = chain(1000)  # several states share a pixel
    figure = freedom_map(domain, np.where(np.arange(domain.n_pairs) == 999, np.nan, 0))
    image = figure.axes[0].images[0].get_array()
    assert (abs(image[..., :3] - to_rgb(style.GREY)).max(axis=2) < 0.01).sum() == 1
    assert figure.axes[0].get_title().startswith("Some reward is free in at least 0 of")


def test_the_holes_and_the_goal_of_the_lake_are_terminal_cells_and_no_walls():
    figure = plot.classes(irlid.load("gym:FrozenLake-v1"))
    assert "terminal" in legend_of(figure) and "no state here" not in legend_of(figure)
    assert_colours(figure, [(3, 3), (1, 1)], [WHITE, WHITE])


def test_walls_stand_only_where_a_usual_move_is_missing():
    assert "no move across" not in legend_of(plot.classes(irlid.load("gym:seals/CliffWorld7x4-v0")))
    assert "no move across" not in legend_of(plot.classes(grid(4)))
    assert "no move across" in legend_of(plot.classes(grid(4, blocked=[{(1, 1), (2, 1)}])))


def test_states_that_share_a_place_are_each_seen():
    def turn_or_go(state):
        x, y, heading, world = state
        ahead = x + (heading == 0) - (heading == 2), y + (heading == 1) - (heading == 3)
        ahead = ahead if 0 <= min(ahead) <= max(ahead) < 3 else (x, y)
        return {"turn": (x, y, (heading + 1) % 4, world), "go": (*ahead, heading, world)}

    domain = Domain.explore(turn_or_go, initial=(0, 0, 0, b"\x01\x02"))
    is_free = [state[:3] == (1, 1, 3) for state, _ in domain.pairs]
    places = np.array([state[:2] for state in domain.states])
    figure = freedom_map(domain, is_free, places)
    quarters = [(1 + x, 1 + y) for y in (-0.25, 0.25) for x in (-0.25, 0.25)]
    assert_colours(figure, quarters, [FIXED, FIXED, FIXED, FREE])
    assert len(np.unique(choose_canvas(domain, places + 0.5).points, axis=0)) == domain.n_states
    assert not freedom_map(domain, is_free, places + 0.5).axes[0].texts  # no raw bytes


def test_a_chain_is_a_table_of_its_pairs():
    domain = chain(100)
    figure = freedom_map(domain, [state >= 60 and action == 1 for state, action in domain.pairs])
    assert_colours(figure, [(30, 0), (30, 1), (80, 0), (80, 1)], [FIXED, FIXED, FIXED, FREE])
    assert figure.axes[0].get_title() == "Some reward is free in 40 of 100 states"


def test_one_free_state_shows_among_more_states_than_pixels():
    cells = np.arange(500 * 500).reshape(500, 500)
    moves = np.stack([np.roll(cells, 1, axis) for axis in (0, 1)], axis=2).reshape(-1, 2)
    square = Domain.from_successors(moves, initial=0), np.column_stack(divmod(cells.ravel(), 500))
    for domain, places in (chain(100_000), None), square:
        figure = freedom_map(domain, np.arange(domain.n_pairs) == 54_321, places)
        image = figure.axes[0].images[0].get_array()
        assert (abs(image[..., :3] - FREE).max(axis=2) < 0.01).sum() == 1
        assert "nearby states" in figure.axes[0].get_title()


def test_each_pixel_of_a_long_table_shows_its_largest_pair():
    domain = chain(4000)
    freedom = np.random.default_rng(0).random(domain.n_pairs) ** 8 + 1e-9
    image = freedom_map(domain, freedom).axes[0].images[0].get_array()
    np.testing.assert_allclose(image, style.FREE(freedom.reshape(400, 10, 2).max(axis=1).T))


def test_a_crowded_graph_shows_the_mean_and_not_the_colour_drawn_last():
    domain = chain(40_000)
    places = np.random.default_rng(0).random((domain.n_states, 2))
    reward = np.repeat(np.arange(domain.n_states) % 10 == 0, 2) * -1.0
    (image,) = plot.reward(domain, reward, coordinates=places).axes[0].images
    pixels = image.get_array()[image.get_array()[..., 3] > 0]
    expected = 0.1 * np.array(style.ORDERED(0.0)) + 0.9 * np.array(style.ORDERED(1.0))
    np.testing.assert_allclose(pixels.mean(axis=0), expected, atol=0.01)


def test_characters_that_the_font_lacks_are_spelled_out():
    domain = Domain.from_edges(["駅", "é"], ["go", "go"], ["é", "駅"], initial="é")
    figure = plot.classes(domain)
    colours_at(figure, [(0, 0)])  # Matplotlib warns of a missing glyph as it draws
    assert {text.get_text() for text in figure.axes[0].texts} == {"é", "\\u99c5"}
