"""DataFrames and Arrow tables: their types count, and their cells become no Python objects."""

import io
import sys
import tracemalloc
import unittest
import warnings

import c_interface
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from numpy.testing import assert_allclose, assert_array_equal
from outside import import_package, main, run

RANDOM = np.random.default_rng(1)


def setUpModule():
    global pm
    pm = import_package()


def train(config, data, **settings):
    usual = {"save_dir": "run", "overwrite": True, "verbose": False, "threads": 1}
    pm.train(pm.CONFIGS / f"{config}.pbtxt", data, **usual | settings)
    return pm.Model("run")


def schema():
    return run(sys.executable, "-m", "paddle_mini", "show", "--model=run").stdout


class Frames(unittest.TestCase):
    def test_one_value_by_every_entrance(self):
        shops = np.arange(1500) % 3 + 1
        model = train("click_through", pd.DataFrame({"shop_id": shops, "clicked": shops == 3}))
        expected = model.predict({"shop_id": [3]})
        self.assertGreater(expected[0, 0], 0.95)
        for value in (3.0, "3.0", "3", np.float32(3), np.int8(3)):
            assert_array_equal(model.predict(pd.DataFrame({"shop_id": [value]})), expected)
        for cells in (["3.0"], np.float32([3])):
            assert_array_equal(
                c_interface.scores(pm.PREFIX, "run", {"shop_id": cells})[0], expected
            )

    def test_a_category_of_integers_is_no_number(self):
        codes = RANDOM.integers(1, 9, 200)
        frame = pd.DataFrame({"code": pd.Categorical(codes), "y": codes % 2})
        for data in (frame, pa.table(frame)):
            model = train("regression_huber", data)
            self.assertRegex(schema(), r"code +category +feature")
            assert_allclose(model.predict({"code": [3, 4.0]})[:, 0], [1, 0], atol=0.1)

    def test_blank_cells_after_read_csv_are_gaps(self):
        text = "x,y\n" + "".join(f"{' ' if i % 5 == 0 else i},{i}\n" for i in range(100))
        train("regression_huber", pd.read_csv(io.StringIO(text)))
        self.assertRegex(schema(), r"x +number +feature +20")

    def test_datetimes_are_times_in_any_unit_and_zone(self):
        days = pd.date_range("2021-01-01", periods=1000)
        model = train("regression_huber", pd.DataFrame({"day": days, "y": 10 * days.month}))
        new = pd.to_datetime(["2024-01-15", "2024-12-15"])
        expected = model.predict({"day": new})
        assert_allclose(expected[:, 0], [10, 120], atol=8)
        zoned = new.tz_localize("UTC").tz_convert("Asia/Tokyo")
        for same in (new.as_unit("s"), new.as_unit("ns"), zoned, new.date, new.astype(str)):
            assert_array_equal(model.predict(pd.DataFrame({"day": same})), expected)

    def test_unix_times_in_a_matrix_keep_their_digits(self):
        x = 1_700_000_000 + np.arange(600.0)[:, None]
        model = train(
            "svm_hinge", (x, x[:, 0] > x.mean()), **{"feeds.features.scaling": "standard"}
        )
        self.assertEqual(len(np.unique(model.predict(x))), 600)

    def test_neither_a_query_id_nor_an_index_is_a_feature(self):
        frame = pd.DataFrame({"qid": np.arange(900) // 3, "f": RANDOM.random(900)})
        frame = frame.assign(label=(frame.f * 3).astype(int)).sort_values("label")
        for data in (frame, pa.table(frame)):
            model = train("rank_table", data, num_passes=2)
            self.assertEqual(model.columns, ["f"])
            self.assertEqual(*model.predict(pd.DataFrame({"qid": [1, 900], "f": 0.5})))

    def test_a_named_index_is_unused_by_every_entrance(self):
        frame = pd.DataFrame({"customer": [7, 3, 9], "x": [1, 2, 3], "y": [2, 4, 6]}).set_index(
            "customer"
        )
        frame.to_parquet("indexed.parquet")
        for data in (frame, pa.table(frame), "indexed.parquet"):
            self.assertEqual(train("regression_huber", data, valid_share=0).columns, ["x"])

    def test_wrong_names_are_refused_and_masks_are_gaps(self):
        model = train("regression_huber", {"a": [1, None, 3], "y": [1, 2, 3]}, valid_share=0)
        with self.assertRaisesRegex(pm.Error, 'needs the column "a"'):
            model.predict(pl.DataFrame({"b": [1.0]}))
        masked = np.ma.masked_equal([-9999], -9999)
        assert_array_equal(
            model.predict({"a": masked, "qid": [None]}), model.predict({"a": [None]})
        )

    def test_surprises_are_counted(self):
        model = train("click_through", {"shop": ["a", "b"] * 20, "x": range(40), "y": [0, 1] * 20})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.predict({"shop": ["a"], "x": [3]})
            self.assertEqual(caught, [])
            model.top_labels(pl.DataFrame({"shop": ["c", "c"], "x": [1, None]}))
        self.assertEqual([warning.category for warning in caught], [pm.DataWarning] * 2)
        self.assertRegex(str(caught[0].message), '1 cell had a missing value .* "x" 1')
        self.assertRegex(str(caught[1].message), '2 cells had a category .* "shop" 2')
        self.assertEqual(caught[0].filename, __file__)
        request = {"shop": ["c", "c"], "x": np.float32([1, np.nan])}
        self.assertEqual(c_interface.scores(pm.PREFIX, "run", request)[1], 3)

    def test_a_polars_frame_may_still_stand_for_a_matrix(self):
        x = RANDOM.normal(size=(50, 3))
        model = train("svm_hinge", (pl.DataFrame(x), pl.Series(x[:, 0] > 0)))
        assert_array_equal(model.predict(pl.DataFrame(x)), model.predict(x))

    def test_pandas_works_without_pyarrow(self):
        script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, paddle_mini as pm
frame = pd.DataFrame({"word": ["a", None] * 20, "n": pd.array([1, None] * 20),
                      "tags": [["x"], []] * 20,
                      "at": pd.date_range("2024-01-01", periods=40, tz="UTC"), "y": [0, 1] * 20})
pm.train(pm.CONFIGS / "click_through.pbtxt", frame, save_dir="run", overwrite=True)"""
        run(sys.executable, "-c", script)
        self.assertRegex(
            schema(),
            r"word +category +feature +20.*\nn +number +feature +20.*\ntags +list .*\nat +time",
        )

    def test_no_python_object_is_made_for_a_cell(self):
        rows = 200_000
        words = pa.array(["a", "b", None]).take(RANDOM.integers(0, 3, rows))
        table = pa.table(
            {"x": RANDOM.random(rows), "word": words, "y": RANDOM.integers(0, 2, rows)}
        )
        model = train("click_through", table.slice(0, 500), num_passes=1)
        for data in (table, pl.from_arrow(table), table.to_pandas()):
            tracemalloc.start()
            found = model.predict(data)
            self.assertLess(tracemalloc.get_traced_memory()[1], rows)
            tracemalloc.stop()
            assert_array_equal(found[-99:], model.predict(table.slice(rows - 99)))


if __name__ == "__main__":
    main()
