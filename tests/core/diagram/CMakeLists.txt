opscope_test(diagram opscope_diagram)
