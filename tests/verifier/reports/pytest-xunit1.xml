<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="2" skipped="1" tests="5" time="0.078" timestamp="2026-12-25T07:38:09.379881+00:00" hostname="vm"><testcase classname="" name="tests.test_broken" file="tests/test_broken.py" time="0.000"><error message="collection failure">ImportError while importing test module '/project/tests/test_broken.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/local/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_broken.py:1: in &lt;module&gt;
    import missing
E   ModuleNotFoundError: No module named 'missing'</error></testcase><testcase classname="tests.test_cart" name="test_adds" file="tests/test_cart.py" line="1" time="0.001" /><testcase classname="tests.test_cart.TestTotal" name="test_sums[a - b.c]" file="tests/test_cart.py" line="3" time="0.001"><failure message="assert 3 == 4">self = &lt;tests.test_cart.TestTotal object at 0x7efd570d7a50&gt;, n = 'a - b.c'

    @pytest.mark.parametrize("n", ["a - b.c"])
    def test_sums(self, n):
&gt;       assert 3 == 4
E       assert 3 == 4

tests/test_cart.py:6: AssertionError</failure></testcase><testcase classname="tests.test_cart" name="test_throws" file="tests/test_cart.py" line="6" time="0.000"><failure message="ZeroDivisionError: division by zero">def test_throws():
&gt;       cart.total()

tests/test_cart.py:8: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

    def total():
&gt;       return 1 / 0
               ^^^^^
E       ZeroDivisionError: division by zero

cart.py:3: ZeroDivisionError</failure></testcase><testcase classname="tests.test_cart" name="test_later" file="tests/test_cart.py" line="8" time="0.000"><skipped type="pytest.skip" message="unconditional skip">/project/tests/test_cart.py:9: unconditional skip</skipped></testcase></testsuite></testsuites>